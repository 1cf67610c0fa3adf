// Lookups that are prepared, compiled or captured, which only a Python program has.
#include "report/program/literals.hpp"
#include "report/program/sections.hpp"

namespace bagcheck::program {

Words CallWriter::keywords(const std::function<bool(const Parameter&)>& is_wanted,
                           std::optional<std::size_t> step) const {
  Words words;
  for (std::size_t slot = 0; slot < call_.arguments.size(); ++slot) {
    const Parameter& parameter = call_.parameter(slot);
    if (!call_.gives(parameter.name) || !is_wanted(parameter)) continue;
    const std::string variable = step && call_.steps[*step].gives(slot)
                                     ? step_variable(parameter.name, *step)
                                     : std::string(parameter.name);
    const std::string value = argument_literal(Language::Python, variable, call_.arguments[slot]);
    words.push_back(parameter.required ? value : fmt::format("{}={}", parameter.name, value));
  }
  return words;
}

void CallWriter::prepared_calls() {
  const auto is_of_batch = std::mem_fn(&Parameter::is_of_batch);
  program_.block("with torch.no_grad():", [&] {
    program_.statement("run = {}({})", callee(), listed(keywords(std::not_fn(is_of_batch))));
    if (call_.steps.empty()) program_.statement("output = run({})", listed(keywords(is_of_batch)));
    for (std::size_t step = 0; step < call_.steps.size(); ++step) {
      program_.statement("{} = run({}).detach()", step_variable("output", step),
                         listed(keywords(is_of_batch, step)));
    }
  });
}

void CallWriter::compiled_call() {
  program_.include("python/bagcheck_runner/functions/compiled.py");
  Words arguments =
      keywords([](const Parameter& each) { return each.type != ParameterType::Upstream; });
  arguments.insert(arguments.begin(), callee());
  if (launch_.compiler.empty())
    return program_.statement("output = compiled_lookup({})", listed(arguments));
  program_.line("compiler = {}", program_.quoted(launch_.compiler));
  program_.statement("output = compiled_lookup({}, compiler=compiler)", listed(arguments));
}

void CallWriter::captured_call() {
  program_.include("python/bagcheck_runner/functions/captured.py");
  Words arguments = keywords([](const Parameter& /*each*/) { return true; });
  arguments.insert(arguments.begin(), callee());
  program_.statement("output, gradients = replayed_lookup({})", listed(arguments));
  for (const std::string& leaf : leaves())
    program_.line(R"({0}_grad = gradients.get("{0}"))", leaf);
}

}  // namespace bagcheck::program
