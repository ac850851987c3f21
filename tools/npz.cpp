// A file is a ZIP archive of .npy files. Its directory is at its end; the offsets below are those
// of PKWARE's APPNOTE.TXT, section 4.3.
#include "npz.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <memory>

#include "disk.h"
#include "npy.h"
#include "text.h"

namespace pumice::cli {
namespace {

constexpr std::string_view entry_mark = "PK\1\2";
constexpr std::string_view end_mark = "PK\5\6";
constexpr std::string_view zip64_locator_mark = "PK\6\7";
constexpr uint64_t stored = 0;
constexpr uint64_t deflated = 8;

std::string_view part(std::string_view bytes, uint64_t offset, uint64_t size = 0) {
  if (offset > bytes.size() || size > bytes.size() - offset) fail("it is cut short, or damaged");
  return bytes.substr(offset, size);
}

uint64_t number(std::string_view bytes, uint64_t offset, size_t size) {
  uint64_t value = 0;
  std::memcpy(&value, part(bytes, offset, size).data(), size);
  return value;
}

struct Entry {
  std::string_view name;
  uint64_t method;
  uint64_t checksum;
  uint64_t size;
  uint64_t packed_size;
  uint64_t offset;
};

/// A field of all ones has its value in an extension.
void widen(Entry& entry, std::string_view extensions) {
  uint64_t at = 0;
  while (at < extensions.size() && number(extensions, at, 2) != 1) {
    at += 4 + number(extensions, at + 2, 2);
  }
  at += 4;
  for (uint64_t* field : {&entry.size, &entry.packed_size, &entry.offset}) {
    if (*field != UINT32_MAX) continue;
    *field = number(extensions, at, 8);
    at += 8;
  }
}

uint64_t directory_offset(std::string_view file) {
  const size_t end = file.rfind(end_mark);
  if (end == std::string_view::npos) fail("it is not a whole ZIP archive");
  const bool is_zip64 = end >= 20 && file.substr(end - 20).starts_with(zip64_locator_mark);
  return is_zip64 ? number(file, number(file, end - 12, 8) + 48, 8) : number(file, end + 16, 4);
}

std::vector<Entry> read_directory(std::string_view file) {
  std::vector<Entry> entries;
  for (uint64_t at = directory_offset(file); part(file, at, 4) == entry_mark;) {
    const auto field = [&](uint64_t offset, size_t size) {
      return number(file, at + offset, size);
    };
    Entry entry = {.name = part(file, at + 46, field(28, 2)),
                   .method = field(10, 2),
                   .checksum = field(16, 4),
                   .size = field(24, 4),
                   .packed_size = field(20, 4),
                   .offset = field(42, 4)};
    widen(entry, part(file, at + 46 + field(28, 2), field(30, 2)));
    entries.push_back(entry);
    at += 46 + field(28, 2) + field(30, 2) + field(32, 2);
  }
  if (entries.empty()) fail("it holds no arrays");
  return entries;
}

/// Grows the result as it goes, since a damaged entry may claim any size.
std::string unpack(std::string_view packed, uint64_t size) {
  z_stream stream = {};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> closer(&stream, inflateEnd);
  std::string contents;
  std::array<Bytef, 65536> block = {};
  for (int status = Z_OK; status == Z_OK && contents.size() <= size;) {
    const auto offered = static_cast<uInt>(std::min<size_t>(packed.size(), UINT_MAX));
    stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
    stream.avail_in = offered;
    stream.next_out = block.data();
    stream.avail_out = block.size();
    status = inflate(&stream, Z_NO_FLUSH);
    packed.remove_prefix(offered - stream.avail_in);
    contents.append(block.begin(), block.end() - stream.avail_out);
  }
  return contents;
}

std::string contents_of(std::string_view file, const Entry& entry) {
  if (entry.method != stored && entry.method != deflated) fail("its compression is not NumPy's");
  const std::string_view header = part(file, entry.offset, 30);
  const uint64_t start = entry.offset + 30 + number(header, 26, 2) + number(header, 28, 2);
  const std::string_view packed = part(file, start, entry.packed_size);
  std::string contents = entry.method == stored ? std::string(packed) : unpack(packed, entry.size);
  if (crc32_z(0, reinterpret_cast<const Bytef*>(contents.data()), contents.size()) !=
      entry.checksum) {
    fail("its checksum is wrong");
  }
  return contents;
}

}  // namespace

std::vector<NamedArray> load_npz(const std::filesystem::path& path) {
  return parse_npz(read_file(path), path.string());
}

std::vector<NamedArray> parse_npz(std::string_view file, const std::string& source) {
  std::string subject = source + " as an .npz file";
  try {
    std::vector<NamedArray> arrays;
    for (const Entry& entry : read_directory(file)) {
      std::string_view name = entry.name;
      if (name.ends_with(".npy")) name.remove_suffix(4);
      subject = fmt::format("'{}' in {}", name, source);
      arrays.push_back({std::string(name), parse_npy(contents_of(file, entry))});
    }
    return arrays;
  } catch (const InputError& error) {
    fail("cannot read {}: {}", subject, error.what());
  }
}

}  // namespace pumice::cli
