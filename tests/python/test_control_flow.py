"""Branches, loops, sequences, functions, and sizes that depend on data."""

import numpy as np
import onnx
import pytest
from huggingface_hub import hf_hub_download
from onnx import AttributeProto, TensorProto, helper, numpy_helper

import pumice
from graphs import TOLERANCES, Graph, assert_close, onnx_runtime

FLOAT, INT64, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL
TRIP = [(INT64, []), (BOOL, [])]


@pytest.fixture
def g():
    return Graph(opset=18)


def body(g, build, inputs=(), typed=()):
    """The graph that `build` makes of inputs with these types and shapes.

    `typed` declares the last outputs in the same way.
    """
    outer, g.nodes = g.nodes, []
    ports = [helper.make_tensor_value_info(f"arg{next(g.ids)}", *kind) for kind in inputs]
    names = [g.op("Identity", name) for name in build(*(port.name for port in ports))]
    split = len(names) - len(typed)
    results = [helper.make_empty_tensor_value_info(name) for name in names[:split]]
    for name, kind in zip(names[split:], typed, strict=True):
        results.append(helper.make_tensor_value_info(name, *kind))
    nodes, g.nodes = g.nodes, outer
    return helper.make_graph(nodes, "body", ports, results)


def branch(g, condition, yes, no):
    then, otherwise = body(g, lambda: [yes()]), body(g, lambda: [no()])
    return g.op("If", condition, then_branch=then, else_branch=otherwise)


def total(g, x):
    return g.op("ReduceSum", x, keepdims=0)


def pipelines_after(session, feeds):
    session.run(None, feeds)
    return session.explain()["pipelines"]


# Sizes that depend on data


def test_selection_keeps_some_none_or_all(g):
    scores = g.input([0.9, 0.1, 0.7, 0.2, 0.8], [0.1] * 5, [0.9] * 5, [0.1] * 4 + [0.9])
    kept = g.op("Squeeze", g.op("NonZero", g.op("Greater", scores, 0.5)), [0])
    rows = g.op("Mul", g.op("Gather", g.input(g.normal(5, 4)), kept), 2.0)
    g.check([kept, rows, g.op("ReduceSum", rows, [0])])


def test_a_new_count_in_a_known_bucket_compiles_nothing(g):
    masks = [g.rng.permutation(24).reshape(2, 3, 4) < count for count in (9, 16, 12)]
    session = g.check([g.op("NonZero", g.input(*masks))])
    fresh = pumice.Session(g.model([g.nodes[-1].output[0]]))
    assert session.explain()["pipelines"] == pipelines_after(fresh, g.runs()[0])
    assert session.explain()["host_nodes"] == []


def test_a_predicted_length_shapes_what_follows(g):
    """As in speech synthesis, where each sound lasts as long as the model says."""
    durations = g.op("Ceil", g.input([1.5, 2.2, 0.4], [3.1, 1.2, 0.9], [0.2, 0.0, 0.0]))
    length = g.op("Cast", total(g, durations), to=INT64)
    frames = g.op("Cast", g.op("Range", 0, length, 1), to=FLOAT)
    shape = g.op("Concat", [3], g.op("Unsqueeze", length, [0]), axis=0)
    path = g.op("Mul", g.op("Expand", g.op("Unsqueeze", durations, [1]), shape), frames)
    y = g.op("MatMul", g.weight(4, 3), path)
    g.check([y])

    session = pumice.Session(g.model([y]))
    assert pipelines_after(session, g.runs()[0]) == pipelines_after(session, g.runs()[1])
    nodes = [node for kernel in session.explain()["kernels"] for node in kernel["nodes"]]
    assert durations in nodes
    assert y in nodes


def test_a_length_that_passes_through_floats_stays_symbolic(g):
    x = g.input(g.normal(5), g.normal(7))
    doubled = g.op("Floor", g.op("Mul", g.op("Cast", g.op("Shape", x), to=FLOAT), 2.0))
    y = g.op("Expand", total(g, x), g.op("Cast", doubled, to=INT64))
    g.check([y, doubled])
    session = pumice.Session(g.model([y]))
    assert pipelines_after(session, g.runs()[0]) == pipelines_after(session, g.runs()[1])


def test_a_float_range_to_a_length_is_bucketed(g):
    x = g.input(g.normal(5), g.normal(7))
    y = g.op("Add", x, g.op("Range", 0.0, g.op("Cast", g.op("Size", x), to=FLOAT), 1.0))
    g.check([y])
    session = pumice.Session(g.model([y]))
    assert pipelines_after(session, g.runs()[0]) == pipelines_after(session, g.runs()[1])


def test_a_size_given_as_an_input_is_bucketed(g):
    y = g.op("Slice", g.input(g.normal(20)), [1], g.input([10], [15], [2], [-3]))
    g.check([g.op("Add", y, g.op("Slice", y, [0], [1]))])
    session = pumice.Session(g.model([y]))
    assert pipelines_after(session, g.runs()[0]) == pipelines_after(session, g.runs()[1])


def test_a_computed_extent_of_one_broadcasts(g):
    x = g.input(g.normal(4), g.normal(3))
    g.check([g.op("Add", g.op("Slice", x, [2], [99]), g.input(g.normal(2), g.normal(2)))])


@pytest.mark.parametrize("axis", [None, 1])
def test_compress(g, axis):
    keep = g.input([True, False, True, True], [False] * 4)
    g.check([g.op("Compress", g.input(g.normal(2, 5)), keep, axis=axis)])


@pytest.mark.parametrize(("axis", "is_sorted"), [(None, 1), (0, 0)])
def test_unique(g, axis, is_sorted):
    x = g.input(g.integers(0, 2, 9, 3).astype(np.float32))
    g.check(g.op("Unique", x, outputs=4, axis=axis, sorted=is_sorted))


def test_suppression_of_random_boxes(g):
    boxes = g.input(g.uniform(0, 4, 2, 12, 4))
    scores = g.input(g.uniform(0, 1, 2, 3, 12), g.uniform(0, 0.1, 2, 3, 12))
    g.check([g.op("NonMaxSuppression", boxes, scores, [3], [0.2], [0.2])])


def test_suppression_along_a_chain(g):
    """Each box overlaps only the next, so the last one's fate hangs on all before it."""
    boxes = g.input([[[0.6 * k, 0.0, 1.0, 1.0] for k in range(14)]])
    scores = g.input([[np.linspace(1, 0.1, 14)]])
    g.check([g.op("NonMaxSuppression", boxes, scores, [2**63 - 1], [0.2], center_point_box=1)])


@pytest.mark.slow
def test_piper_speaks_as_in_onnx_runtime():
    """Its 21 NonZero nodes and its predicted durations each end a segment."""
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    path = hf_hub_download("rhasspy/piper-voices", voice)
    session, judge = pumice.Session(path), onnx_runtime(onnx.load(path))
    no_noise = np.float32([0, 0.2, 0])
    for sounds in ([1, 0, 20, 0, 2], [1, 0, 20, 0, 14, 2]):
        feeds = {
            "input": np.int64([sounds]),
            "input_lengths": np.int64([len(sounds)]),
            "scales": no_noise,
        }
        (got,), (want,) = session.run(None, feeds), judge.run(None, feeds)
        assert got.shape == want.shape
        assert np.linalg.norm(got - want) <= 1e-4 * np.linalg.norm(want)


# Branches


def test_branches_on_data_may_differ_in_shape_and_nest(g):
    x = g.input([1.0, 2.0, 3.0], [9.0, 8.0, 7.0], [-1.0, -2.0, 0.0], [1.0, 2.0, 3.0])

    def positive():
        is_large = g.op("Greater", total(g, x), 10.0)
        return branch(g, is_large, lambda: g.op("Concat", x, x, axis=0), lambda: g.op("Exp", x))

    y = branch(g, g.op("Greater", total(g, x), 0.0), positive, lambda: g.op("Neg", x))
    g.check([g.op("Add", y, 1.0)])


def test_explain_needs_a_run_of_a_model_that_branches_on_data(g):
    x = g.input([1.0, 2.0])
    is_positive = g.op("Greater", total(g, x), 0.0)
    y = branch(g, is_positive, lambda: g.op("Exp", x), lambda: x)
    with pytest.raises(pumice.InputError, match="run it once"):
        pumice.Session(g.model([y])).explain()
    assert g.check([y]).explain()["dispatches"] == 2


def test_a_branch_on_a_shape_is_fused_away(g):
    x = g.input(g.normal(1, 4), g.normal(3, 4))
    is_one = g.op("Equal", g.op("Shape", x, end=1), [1])
    y = branch(g, is_one, lambda: g.op("Relu", x), lambda: g.op("Neg", x))
    assert g.check([g.op("Add", y, 1.0)]).explain()["dispatches"] == 1


def test_a_node_is_sorted_after_what_its_bodies_read(g):
    x = g.op("Relu", g.input(g.normal(3)))
    y = branch(g, g.input(True, False), lambda: x, lambda: g.op("Neg", x))
    model = g.model([y])
    model.graph.node.reverse()
    g.check([y], model=model)


def test_a_body_that_reads_an_undefined_name_is_refused(g):
    y = branch(g, g.input(True), lambda: "ghost", lambda: "ghost")
    with pytest.raises(pumice.ModelError, match="'ghost', which nothing defines"):
        pumice.Session(g.model([y]))


# Loops


def recurrence(g, trips):
    def step(trip, again, h):
        h = g.op("Add", g.op("Mul", h, 0.5), g.op("Cast", trip, to=FLOAT))
        return [again, h, h]

    graph = body(g, step, [*TRIP, (FLOAT, [4])], typed=[(FLOAT, [4])])
    return g.op("Loop", trips, "", g.input(g.normal(4)), body=graph, outputs=2)


def test_a_matrix_product_in_a_driven_loop_in_fp16(g):
    weights = g.const(g.weight(16, 16))

    def step(_trip, again, h):
        return [again, g.op("Sigmoid", g.op("MatMul", h, weights))]

    graph = body(g, step, [*TRIP, (FLOAT, [8, 16])])
    y = g.op("Loop", g.input(6), "", g.input(g.normal(8, 16)), body=graph)
    g.check([y], precision="fp16")


def test_a_short_loop_is_unrolled(g):
    last, _ = recurrence(g, 5)
    assert g.check([last]).explain()["dispatches"] == 1


def test_a_long_loop_compiles_its_body_once(g):
    outputs = recurrence(g, g.input(40, 0, 1))
    g.check(outputs)
    session = pumice.Session(g.model(outputs))
    pipelines = pipelines_after(session, g.runs()[0])
    dispatches = session.explain()["dispatches"]
    assert pipelines < 12
    assert pipelines_after(session, {**g.runs()[0], "in0": np.array(60)}) == pipelines
    assert session.explain()["dispatches"] >= dispatches + 20


def test_a_loop_grows_a_tensor_until_its_data_says_stop(g):
    bound = g.input(20.0, 0.5, 3000.0)

    def step(_trip, _again, items):
        longer = g.op("Concat", items, g.op("ReduceSum", items), axis=0)
        return [g.op("Less", total(g, longer), bound), longer]

    g.check([g.op("Loop", "", True, [1.0], body=body(g, step, [*TRIP, (FLOAT, None)]))])


def test_nested_loops_with_a_branch_inside(g):
    def inner(trip, again, x):
        is_large = g.op("Greater", total(g, x), 4.0)
        return [
            again,
            branch(g, is_large, lambda: g.op("Mul", x, 0.3), lambda: g.op("Exp", x)),
            trip,
        ]

    def outer(trip, again, x):
        graph = body(g, inner, [*TRIP, (FLOAT, [2])], typed=[(INT64, [])])
        x, trips = g.op("Loop", trip, "", x, body=graph, outputs=2)
        return [again, x, total(g, trips)]

    graph = body(g, outer, [*TRIP, (FLOAT, [2])], typed=[(INT64, [])])
    g.check(g.op("Loop", 5, "", g.input([0.5, 1.0]), body=graph, outputs=2))


def test_a_loop_slices_by_its_trip_number(g):
    x = g.input(g.normal(9))

    def step(trip, again):
        end = g.op("Unsqueeze", g.op("Add", trip, 1), [0])
        return [again, total(g, g.op("Slice", x, [0], end))]

    g.check([g.op("Loop", g.input(9), "", body=body(g, step, TRIP, typed=[(FLOAT, [])]))])


@pytest.mark.parametrize("lengths", [(3,), (6, 7)], ids=["unrolled", "driven"])
def test_scan_along_other_axes_and_backwards(g, lengths):
    def step(state, row):
        state = g.op("Add", g.op("Mul", state, 0.5), row)
        return [state, state]

    x = g.input(*(g.normal(2, length) for length in lengths))
    courses = {
        f"scan_{side}_{what}": [1]
        for side in ("input", "output")
        for what in ("axes", "directions")
    }
    graph = body(g, step, [(FLOAT, [2])] * 2)
    g.check(g.op("Scan", g.normal(2), x, body=graph, num_scan_inputs=1, outputs=2, **courses))


@pytest.mark.parametrize("trips", [3, 40], ids=["unrolled", "driven"])
def test_each_trip_draws_its_own_random_numbers(g, trips):
    graph = body(g, lambda _trip, again: [again, g.op("RandomUniform", shape=[2])], TRIP)
    model = g.model([g.op("Loop", trips, "", body=graph)])
    (draws,) = pumice.Session(model, seed=7).run(None, {})
    assert len(np.unique(draws)) == 2 * trips
    np.testing.assert_array_equal(pumice.Session(model, seed=7).run(None, {})[0], draws)


@pytest.mark.slow
def test_a_loop_that_never_ends_is_an_error(g):
    graph = body(g, lambda _trip, again, x: [again, g.op("Neg", x)], [*TRIP, (FLOAT, [])])
    y = g.op("Loop", g.input(2**62, 3), "", 1.0, body=graph, name="endless")
    session = pumice.Session(g.model([y]), device="cpu")
    with pytest.raises(pumice.InputError, match=r"'endless'.*100000 trips"):
        session.run(None, g.runs()[0])
    assert session.run(None, g.runs()[1])[0] == -1


@pytest.mark.slow
def test_an_endless_loop_that_compiles_each_trip_is_an_error(g):
    """The cpu device has no buckets, so each length is a program of its own."""

    def step(trip, again, _count):
        return [again, g.op("Size", g.op("Range", 0, trip, 1000))]

    y = g.op("Loop", "", "", 0, body=body(g, step, [*TRIP, (INT64, [])]))
    with pytest.raises(pumice.InputError, match="10000 programs"):
        pumice.Session(g.model([y]), device="cpu").run(None, {})


def test_a_scan_output_that_changes_shape_is_an_error(g):
    graph = body(g, lambda trip, again: [again, g.op("Range", 0, trip, 1)], TRIP)
    session = pumice.Session(g.model([g.op("Loop", g.input(3), "", body=graph)]), device="cpu")
    with pytest.raises(
        pumice.InputError, match=r"int64\[0\] on one trip and int64\[1\] on another"
    ):
        session.run(None, g.runs()[0])


# Sequences and optionals


def test_sequences_cost_no_kernel(g):
    x = g.input(g.normal(5, 2))
    parts = g.op("SplitToSequence", x, 2)
    parts = g.op(
        "SequenceInsert", g.op("SequenceErase", parts, 1), g.op("SequenceAt", parts, -1), 0
    )
    kinds = [(FLOAT, None)]
    shift = body(g, lambda part, whole: [g.op("Add", part, total(g, whole))], kinds * 2, kinds)
    mapped = g.op("SequenceMap", parts, g.normal(3), body=shift)
    session = g.check([g.op("ConcatFromSequence", mapped, axis=0)])
    assert session.explain()["dispatches"] == 1


def test_a_sequence_grows_in_a_loop_of_unknown_length(g):
    x = g.input(g.normal(4, 2))

    def step(trip, again, rows):
        return [again, g.op("SequenceInsert", rows, g.op("Neg", g.op("Gather", x, trip)))]

    graph = body(g, step, [*TRIP, (FLOAT, None)])
    graph.input[2].CopyFrom(
        helper.make_tensor_sequence_value_info(graph.input[2].name, FLOAT, None)
    )
    rows = g.op("Loop", g.input(3, 1), "", g.op("SequenceEmpty"), body=graph)
    g.check([g.op("ConcatFromSequence", rows, axis=1, new_axis=1), g.op("SequenceLength", rows)])


def test_an_optional_from_a_branch(g):
    x = g.input(g.normal(3))
    kind = helper.make_tensor_type_proto(FLOAT, [3])
    maybe = branch(
        g, g.input(True, False), lambda: g.op("Optional", x), lambda: g.op("Optional", type=kind)
    )
    has = g.op("OptionalHasElement", maybe)
    g.check([branch(g, has, lambda: g.op("OptionalGetElement", maybe), lambda: g.op("Neg", x))])


def test_a_position_outside_a_sequence_is_an_error(g):
    y = g.op("SequenceAt", g.op("SequenceConstruct", [1.0], [2.0]), g.input(2))
    with pytest.raises(pumice.InputError, match="position 2 is out of range for a sequence of 2"):
        pumice.Session(g.model([y])).run(None, g.runs()[0])


# Functions, and initializers that are inputs


def function(name, nodes, inputs=("x",), opset=18, **fields):
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, inputs, ["y"], nodes, opsets, **fields)


def node(op_type, inputs=("x",), output="y", refers=(), **fields):
    result = helper.make_node(op_type, inputs, [output], **fields)
    for name, target in dict(refers).items():
        reference = AttributeProto(name=name, ref_attr_name=target, type=AttributeProto.FLOAT)
        result.attribute.append(reference)
    return result


def with_functions(g, outputs, functions):
    model = g.model(outputs)
    model.ir_version = 10
    model.opset_import.append(helper.make_opsetid("local", 1))
    model.functions.extend(functions)
    return model


def test_functions_with_references_defaults_overloads_and_optional_inputs(g):
    slope = helper.make_attribute("slope", 0.5)
    leaky = node("LeakyRelu", refers={"alpha": "slope"})
    functions = [
        function("Leak", [leaky], attribute_protos=[slope]),
        function("Leak", [node("Neg")], overload="negated"),
        function("Outer", [node("Leak", domain="local", refers={"slope": "a"})], attributes=["a"]),
        function("Bound", [node("Clip", ["x", "low", "high"])], inputs=["x", "low", "high"]),
        function("Old", [node("Unsqueeze", axes=[0])], opset=11),
    ]
    x = g.input([-2.0, 4.0])
    expected = {
        g.op("Leak", x, domain="local"): [-1, 4],
        g.op("Leak", x, domain="local", overload="negated"): [2, -4],
        g.op("Outer", x, domain="local", a=0.25): [-0.5, 4],
        g.op("Outer", x, domain="local"): [-1, 4],
        g.op("Bound", x, "", 3.0, domain="local"): [-2, 3],
        g.op("Old", x, domain="local"): [[-2, 4]],
    }
    session = pumice.Session(with_functions(g, list(expected), functions))
    assert [y.tolist() for y in session.run(None, g.runs()[0])] == list(expected.values())


def test_a_function_with_a_branch_is_called_twice(g):
    branch(g, "c", lambda: g.op("Exp", "x"), lambda: g.op("Neg", "x"))
    g.nodes[0].output[0] = "y"
    choose, g.nodes = function("Choose", g.nodes, inputs=["x", "c"]), []
    y = g.op("Choose", g.input(g.normal(3), name="x"), g.input(True, False), domain="local")
    model = with_functions(g, [g.op("Choose", y, False, domain="local")], [choose])
    session, judge = pumice.Session(model), onnx_runtime(model)
    for feeds in g.runs():
        assert_close(session.run(None, feeds)[0], judge.run(None, feeds)[0], TOLERANCES["model"])


def test_recursion_is_refused(g):
    functions = [function(a, [node(b, domain="local")]) for a, b in ("AB", "BA")]
    model = with_functions(g, [g.op("A", g.input([1.0]), domain="local")], functions)
    with pytest.raises(pumice.ModelError, match="'local::A' is recursive"):
        pumice.Session(model)


@pytest.mark.slow
def test_functions_that_expand_without_measure_are_refused(g):
    def twice(callee):
        return [node(callee, output="t", domain="local"), node(callee, ["t"], domain="local")]

    functions = [function(f"F{k}", twice(f"F{k + 1}")) for k in range(30)]
    functions.append(function("F30", [node("Neg")]))
    model = with_functions(g, [g.op("F0", g.input([1.0]), domain="local")], functions)
    with pytest.raises(pumice.UnsupportedError, match="expand to too many nodes"):
        pumice.Session(model)


def test_an_initializer_that_is_an_input_has_a_default(g):
    model = g.model([g.op("Mul", g.input([1.0, 2.0]), "gain")])
    model.graph.initializer.append(numpy_helper.from_array(np.float32([3, 3]), "gain"))
    model.graph.input.append(helper.make_tensor_value_info("gain", FLOAT, [2]))
    session, feeds = pumice.Session(model), g.runs()[0]
    assert [port.name for port in session.get_inputs()] == ["in0"]
    assert session.run(None, {**feeds, "gain": np.float32([5, 6])})[0].tolist() == [5, 12]
    assert session.run(None, feeds)[0].tolist() == [3, 6]


# Warming up


def test_warm_up_leaves_nothing_to_compile(g):
    y = g.op("Relu", g.input(*(g.normal(n) for n in (1, 2, 3, 5, 9, 11))))
    session = pumice.Session(g.model([y]))
    name = session.get_inputs()[0].shape[0]
    session.warm_up(**{name: (1, 11)})
    warmed = session.explain()["pipelines"]
    assert [pipelines_after(session, feeds) for feeds in g.runs()] == [warmed] * 6
    with pytest.raises(pumice.InputError, match="needs a range"):
        session.warm_up()
    with pytest.raises(pumice.InputError, match="cannot range from 5 to 4"):
        session.warm_up(**{name: (5, 4)})
