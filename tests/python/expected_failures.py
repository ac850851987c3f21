"""ONNX's backend tests on numbers that pumice fails, by reason. A pass is an error too."""

EVERYWHERE = {
    "ImageDecoder is not supported: decoding a file is no work for a GPU": [
        "test_image_decoder_decode_bmp_rgb",
        "test_image_decoder_decode_jpeg2k_rgb",
        "test_image_decoder_decode_jpeg_bgr",
        "test_image_decoder_decode_jpeg_grayscale",
        "test_image_decoder_decode_jpeg_rgb",
        "test_image_decoder_decode_png_rgb",
        "test_image_decoder_decode_pnm_rgb",
        "test_image_decoder_decode_tiff_rgb",
        "test_image_decoder_decode_webp_rgb",
    ],
    "The test counts what ceil_mode overhangs as padding; ONNX Runtime and pumice do not": [
        "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
    ],
    "The test expects the very numbers that NumPy's random generator draws": [
        "test_bernoulli",
        "test_bernoulli_double",
        "test_bernoulli_double_expanded",
        "test_bernoulli_expanded",
        "test_bernoulli_seed",
        "test_bernoulli_seed_expanded",
        "test_training_dropout",
        "test_training_dropout_default",
        "test_training_dropout_default_mask",
        "test_training_dropout_mask",
    ],
    "The expected values hold a rounding error of 1.9e-7 where the true value is 0": [
        "test_dft_inverse",
        "test_dft_inverse_opset19",
    ],
}

ON_CPU = {
    "The expected values were rounded to fp16 at each step; the reference's are not": [
        "test_attention_4d_causal_fp16",
        "test_attention_4d_causal_fp16_expanded",
    ],
}
