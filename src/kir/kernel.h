// A kernel in the kernel language: a list of instructions in SSA form, with structured control
// flow. kir::Builder writes one; the printers turn it into SPIR-V, OpenCL C or text.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/fingerprint.h"
#include "base/scalar.h"
#include "base/scalar_op.h"
#include "pumice/storage.h"

namespace pumice::kir {

enum class MatrixUse : uint8_t { none, a, b, accumulator };

/// A scalar, a vector of `columns` scalars, or a cooperative matrix.
struct Type {
  DType dtype = DType::u32;
  int columns = 1;
  int rows = 1;
  MatrixUse use = MatrixUse::none;

  bool is_matrix() const { return use != MatrixUse::none; }
  /// Of a scalar or a vector in memory.
  int64_t bytes() const { return static_cast<int64_t>(size_of(dtype)) * columns; }
  Fingerprint fingerprint() const { return Fingerprint::of(dtype, columns, rows, use); }
  bool operator==(const Type&) const = default;
};

enum class Builtin : uint8_t { thread, group_x, group_y, subgroup, lane };

/// `immediate` is called #.
enum class Op : uint8_t {
  // These depend on their operands alone.
  constant,       ///< The bits # of a Scalar.
  builtin,        ///< Builtin #.
  apply,          ///< ScalarOp #, as the hardware does it: see kernels/math.h for the corner cases.
  fma,            ///< a * b + c. If # is 1, a compiler must not regroup it with its neighbours.
  dot,            ///< The int32 sum of the products of two words' four signed bytes.
  cast,           ///< Between number types.
  bitcast,        ///< Between types of one size.
  construct,      ///< A vector, or a lane's share of a matrix; a matrix may take one value for all.
  extract,        ///< Component #.
  pack_halves,    ///< Two floats as the fp16 halves of a word, rounded as the driver likes.
  unpack_halves,  ///< The inverse.
  matrix_mul_add,
  // Memory is indexed in units of the accessed type: by the first operand plus #.
  load,
  fetch,        ///< The texel of an image at the operand, a vector of two or three coordinates.
  matrix_load,  ///< From shared memory, in 16-byte units, with a row pitch of #.
  shuffle_xor,  ///< The operand of the lane whose number differs by the bits #.
  variable,
  read,
  // These have effects.
  write,
  store,
  store_texel,
  matrix_store,
  atomic_and,
  atomic_or,
  barrier,
  when,  ///< Runs up to the matching `end` if the operand is true.
  loop,  ///< Runs up to the matching `end` for each count below the operand; yields the count.
  end,
  exit_if,
};

constexpr bool has_effect(Op op) { return op >= Op::write; }

struct Instruction {
  Op op;
  Type type;
  std::vector<int> operands;  ///< Places of earlier instructions.
  int64_t immediate = 0;
  int memory = -1;  ///< Place in Kernel::memories.
};

struct Memory {
  enum class Kind : uint8_t { input, output, shared };

  Kind kind;
  std::string name;
  int64_t bytes = 0;  ///< A multiple of 16. Of an input, the least it has; of an output, 0.
  /// An input in a texture is a sampled image, read by texel with no sampler. An output in one is a
  /// storage image, which the kernel only writes.
  Storage storage = Storage::buffer;
  /// Each of a texel's four lanes. Booleans are held as uint8, and bf16 as uint16.
  DType texel = DType::f32;
  int64_t most_bytes = 0;  ///< That the kernel may touch of an argument in a buffer.

  bool is_image() const { return storage != Storage::buffer; }
};

/// An input that is copied into a part of the kernel's last argument, and not bound: see
/// kir/pool.h.
struct PooledInput {
  int argument;  ///< Its place among the arguments that the kernel was written with.
  int64_t offset;
  int64_t bytes;
};

/// How a kernel takes its large arguments: see kir/windows.h.
struct Windows {
  int64_t bytes = 0;  ///< Of each.
  /// For each argument that pooling has left, how many it became. Empty if none was split.
  std::vector<int64_t> counts = {};
};

struct Kernel {
  int64_t threads = 1;
  /// The size of the full subgroups that it relies on, or 0.
  int64_t subgroup_size = 0;
  int64_t grid_x = 1;
  int64_t grid_y = 1;
  /// Its inputs and outputs are its arguments, in this order.
  std::vector<Memory> memories;
  std::vector<Instruction> code;
  std::vector<PooledInput> pooled;
  Windows windows;
  /// Its arguments are 64-bit addresses in the push constants, and not bindings of set 0.
  bool by_address = false;

  /// The places in `memories` of the arguments.
  std::vector<int> arguments() const;
  /// If so, none of its arguments can be an address.
  bool has_images() const;
  /// Whether any instruction is such an operation, or has such a type.
  bool uses(Op op) const;
  bool uses(DType dtype) const;
  int64_t shared_bytes() const;
  /// Removes the instructions that no effect depends on.
  void remove_dead_code();
};

/// The kernel as C-like text.
std::string to_string(const Kernel& kernel);

}  // namespace pumice::kir
