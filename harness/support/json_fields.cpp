#include "support/json_fields.hpp"

namespace bagcheck {

void JsonFields::read(const JsonNode& node, const Declaration& declare) {
  // Keys first, so that a misspelt one is reported as such, and not as a missing one.
  JsonFields fields;
  declare(fields);
  if (!fields.any_key_) node.allow_keys(fields.keys_);
  fields.source_ = &node;
  declare(fields);
}

Json JsonFields::write(const Declaration& declare) {
  Json json = Json::object();
  JsonFields fields;
  fields.target_ = &json;
  declare(fields);
  return json;
}

std::optional<JsonNode> JsonFields::visit(std::string_view key) {
  allow({key});
  return source_ != nullptr ? source_->find(key) : std::nullopt;
}

void JsonFields::derived(std::string_view key, const std::function<Json()>& value) {
  allow({key});
  if (target_ != nullptr) (*target_)[std::string(key)] = value();
}

void JsonFields::object(std::string_view key, const Declaration& declare) {
  if (source_ != nullptr) source_->at(key);
  object_if(true, key, declare);
}

void JsonFields::object_if(bool written, std::string_view key, const Declaration& declare) {
  if (const auto node = visit(key)) read(*node, declare);
  if (target_ != nullptr && written) (*target_)[std::string(key)] = write(declare);
}

void JsonFields::allow(std::initializer_list<std::string_view> keys) {
  if (source_ == nullptr && target_ == nullptr) keys_.insert(keys_.end(), keys);
}

void JsonFields::on_read(const std::function<void(const JsonNode&)>& action) const {
  if (source_ != nullptr) action(*source_);
}

void JsonFields::on_write(const std::function<void(Json&)>& action) const {
  if (target_ != nullptr) action(*target_);
}

}  // namespace bagcheck
