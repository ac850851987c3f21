// A file is the magic string, two bytes of version, the header's length, the header, and the
// elements. The header is a Python literal:
//
//   {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
#include "npy.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "disk.h"
#include "elements.h"
#include "text.h"

namespace pumice::cli {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "\x93NUMPY";
/// NumPy's own limit.
constexpr size_t max_rank = 64;

struct TypeCode {
  DType dtype;
  std::string_view code;
};

constexpr auto type_codes = std::to_array<TypeCode>({{DType::boolean, "b1"},
                                                     {DType::i8, "i1"},
                                                     {DType::i16, "i2"},
                                                     {DType::i32, "i4"},
                                                     {DType::i64, "i8"},
                                                     {DType::u8, "u1"},
                                                     {DType::u16, "u2"},
                                                     {DType::u32, "u4"},
                                                     {DType::u64, "u8"},
                                                     {DType::f16, "f2"},
                                                     {DType::f32, "f4"},
                                                     {DType::f64, "f8"}});

struct Header {
  DType dtype;
  bool is_big_endian;
  bool is_fortran_order;
  Shape shape;
};

std::string_view skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// Removes `count` bytes from the front of `rest`, and returns them.
std::string_view take(std::string_view& rest, size_t count) {
  if (rest.size() < count) fail("it ends inside its header");
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

/// The header from the start of `key`'s value on.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) fail("its header has no '{}'", key);
  return skip(header.substr(colon + 1), " ");
}

Shape parse_shape(std::string_view value) {
  const size_t end = value.find(')');
  if (!value.starts_with('(') || end == std::string_view::npos) fail("its shape is not a tuple");
  Shape shape;
  for (std::string_view rest = skip(value.substr(1, end - 1), " "); !rest.empty();) {
    const std::string_view digits = rest.substr(0, rest.find_first_of(", L"));
    const auto size = parse_number<int64_t>(digits);
    if (!size || *size < 0) fail("its shape has the size '{}'", digits);
    if (shape.size() == max_rank) fail("its shape has more than {} axes", max_rank);
    shape.push_back(*size);
    rest = skip(rest.substr(digits.size()), ", L");  // Python 2 wrote long integers as 3L.
  }
  return shape;
}

Header parse_header(std::string_view text) {
  const std::string_view value = value_of(text, "descr");
  if (value.starts_with('[')) fail("it holds records, which are not tensors");
  const std::string_view unquoted = skip(value, "'\"");
  const std::string_view type = unquoted.substr(0, unquoted.find_first_of("'\""));
  const auto* found = std::ranges::find(type_codes, skip(type, "<>|="), &TypeCode::code);
  if (found == type_codes.end()) {
    fail("its type is '{}', not a bool, an integer, or a float of 16 to 64 bits", type);
  }
  const std::string_view order = value_of(text, "fortran_order");
  if (!order.starts_with("True") && !order.starts_with("False")) {
    fail("its fortran_order is neither True nor False");
  }
  return {found->dtype, type.starts_with('>'), order.starts_with("True"),
          parse_shape(value_of(text, "shape"))};
}

Header take_header(std::string_view& rest) {
  if (rest.starts_with("PK")) fail("it is an archive; name it .npz");
  if (!rest.starts_with(magic)) fail("it does not begin as one");
  const auto version = static_cast<uint8_t>(take(rest, magic.size() + 2)[magic.size()]);
  if (version < 1 || version > 3) fail("its version is {}, and only 1 to 3 are known", version);
  const std::string_view length_bytes = take(rest, version == 1 ? 2 : 4);
  uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  return parse_header(take(rest, length));
}

/// Done before allocating, and in doubles, since a damaged shape may overflow any integer.
void require_size(const Header& header, size_t found) {
  auto needed = static_cast<double>(size_of(header.dtype));
  for (const int64_t size : header.shape) needed *= static_cast<double>(size);
  if (needed != static_cast<double>(found)) {
    fail("{} takes {:.0f} bytes, but it holds {}", describe_type(header.dtype, header.shape),
         needed, found);
  }
}

/// Where the element that is `index`th in C order lies in Fortran order.
int64_t fortran_position(const Shape& shape, int64_t index) {
  int64_t position = 0;
  for (size_t axis = shape.size(); axis-- > 0;) {
    position = (position * shape[axis]) + (index % shape[axis]);
    index /= shape[axis];
  }
  return position;
}

Array widened(const Array& array) {
  Array wide(DType::f32, array.shape());
  for (int64_t i = 0; i < array.size(); ++i) set_element(wide, i, element(array, i));
  return wide;
}

/// Everything before the elements, in version 1, padded to 64 bytes as NumPy does.
std::string preamble(const Array& array) {
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  size_of(array.dtype()) == 1 ? '|' : '<',
                  std::ranges::find(type_codes, array.dtype(), &TypeCode::dtype)->code,
                  fmt::join(array.shape(), ", "), array.shape().size() == 1 ? "," : "");
  header.append(63 - ((magic.size() + 4 + header.size()) % 64), ' ').push_back('\n');
  const std::string version_and_length = {1, 0, static_cast<char>(header.size() % 256),
                                          static_cast<char>(header.size() / 256)};
  return std::string(magic) + version_and_length + header;
}

}  // namespace

Array parse_npy(std::string_view contents) {
  std::string_view rest = contents;
  const Header header = take_header(rest);
  require_size(header, rest.size());
  Array array(header.dtype, header.shape);
  const auto width = static_cast<int64_t>(size_of(header.dtype));
  std::byte* target = array.mutable_data();
  for (int64_t i = 0; i < array.size(); ++i, target += width) {
    const int64_t position = header.is_fortran_order ? fortran_position(header.shape, i) : i;
    std::memcpy(target, &rest[position * width], width);
    if (header.is_big_endian) std::reverse(target, target + width);
  }
  return array;
}

Array load_npy(const std::filesystem::path& path) {
  const std::string contents = read_file(path);
  try {
    return parse_npy(contents);
  } catch (const InputError& error) {
    fail("cannot read {} as a .npy file: {}", path.string(), error.what());
  }
}

void save_npy(const std::filesystem::path& path, const Array& array) {
  if (is_narrow(array.dtype())) {
    fail("cannot write {}: NumPy has no {}", path.string(), to_string(array.dtype()));
  }
  const Array saved = array.dtype() == DType::bf16 ? widened(array) : array;
  write_file(path,
             {preamble(saved), {reinterpret_cast<const char*>(saved.data()), saved.nbytes()}});
}

}  // namespace pumice::cli
