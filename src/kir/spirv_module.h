// A SPIR-V module under construction: it encodes instructions into their sections, and declares
// each type, constant and capability once.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <spirv/unified1/spirv.hpp11>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace pumice::kir {

/// The result id of an instruction.
enum class Id : uint32_t { none = 0 };

template <class T>
concept IntegerOrEnum = std::is_integral_v<T> || std::is_enum_v<T>;

/// An operand: an id, a literal number, or one of SPIR-V's enumerators.
struct Word {
  template <IntegerOrEnum T>
  Word(T value) : bits(static_cast<uint32_t>(value)) {}  // NOLINT(google-explicit-constructor)

  uint32_t bits;
  auto operator<=>(const Word&) const = default;
};
using Words = std::vector<Word>;

class SpirvModule {
 public:
  /// In the order that the specification gives them.
  enum Section : uint8_t { imports, header, annotations, globals, prologue, body, section_count };

  Id fresh() { return static_cast<Id>(bound_++); }

  void require(spv::Capability capability, std::string_view extension = "");
  void add(Section section, spv::Op op, const Words& operands);
  /// Adds an instruction that has a type and a result.
  Id value(Section section, spv::Op op, Id type, const Words& operands);
  void decorate(Id target, spv::Decoration decoration, const Words& operands = {});
  void decorate_member(Id target, uint32_t member, spv::Decoration decoration,
                       const Words& operands = {});

  /// The type or constant with these operands, declared on first use.
  Id type(spv::Op op, const Words& operands = {});
  Id constant(spv::Op op, Id type, const Words& operands = {});
  /// A type of its own, so that it can be decorated.
  Id distinct_type(spv::Op op, const Words& operands);

  static Words encode_string(std::string_view text);
  std::vector<uint32_t> assemble() const;

 private:
  uint32_t bound_ = 1;
  std::set<spv::Capability> capabilities_;
  std::set<std::string, std::less<>> extensions_;
  std::vector<std::vector<uint32_t>> sections_{section_count};
  std::map<std::pair<spv::Op, Words>, Id> declared_;
};

}  // namespace pumice::kir
