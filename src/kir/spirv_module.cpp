#include "kir/spirv_module.h"

#include "base/lists.h"

namespace pumice::kir {
namespace {

/// The newest that Vulkan 1.1 accepts. Anything later comes as an extension.
constexpr uint32_t spirv_1_3 = 0x00010300;

void encode(std::vector<uint32_t>& code, spv::Op op, const Words& operands) {
  code.push_back(static_cast<uint32_t>(operands.size() + 1) << spv::WordCountShift | Word(op).bits);
  for (const Word operand : operands) code.push_back(operand.bits);
}

}  // namespace

void SpirvModule::require(spv::Capability capability, std::string_view extension) {
  capabilities_.insert(capability);
  if (!extension.empty()) extensions_.emplace(extension);
}

void SpirvModule::add(Section section, spv::Op op, const Words& operands) {
  encode(sections_[section], op, operands);
}

Id SpirvModule::value(Section section, spv::Op op, Id type, const Words& operands) {
  const Id result = fresh();
  add(section, op, concatenated({type, result}, operands));
  return result;
}

void SpirvModule::decorate(Id target, spv::Decoration decoration, const Words& operands) {
  add(annotations, spv::Op::OpDecorate, concatenated({target, decoration}, operands));
}

void SpirvModule::decorate_member(Id target, uint32_t member, spv::Decoration decoration,
                                  const Words& operands) {
  add(annotations, spv::Op::OpMemberDecorate, concatenated({target, member, decoration}, operands));
}

Id SpirvModule::distinct_type(spv::Op op, const Words& operands) {
  const Id result = fresh();
  add(globals, op, concatenated({result}, operands));
  return result;
}

Id SpirvModule::type(spv::Op op, const Words& operands) {
  Id& id = declared_[{op, operands}];
  if (id == Id::none) id = distinct_type(op, operands);
  return id;
}

Id SpirvModule::constant(spv::Op op, Id type, const Words& operands) {
  Id& id = declared_[{op, concatenated({type}, operands)}];
  if (id == Id::none) id = value(globals, op, type, operands);
  return id;
}

Words SpirvModule::encode_string(std::string_view text) {
  Words words(text.size() / 4 + 1, 0);
  for (size_t i = 0; i < text.size(); ++i) {
    words[i / 4].bits |= static_cast<uint32_t>(static_cast<unsigned char>(text[i])) << (i % 4 * 8);
  }
  return words;
}

std::vector<uint32_t> SpirvModule::assemble() const {
  std::vector<uint32_t> code = {spv::MagicNumber, spirv_1_3, 0, bound_, 0};
  for (const spv::Capability capability : capabilities_) {
    encode(code, spv::Op::OpCapability, {capability});
  }
  for (const std::string& name : extensions_)
    encode(code, spv::Op::OpExtension, encode_string(name));
  for (const auto& section : sections_) code.insert(code.end(), section.begin(), section.end());
  return code;
}

}  // namespace pumice::kir
