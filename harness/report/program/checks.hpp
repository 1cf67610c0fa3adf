#pragma once

#include <string>

#include "report/program/script.hpp"

// How a program judges its results: the definition of its `check`, and one call of it.
namespace bagcheck::program {

namespace cpp {

std::string check_function(const Script& script);
std::string check_line(const Check& check);

}  // namespace cpp

namespace python {

std::string check_function(const Script& script);
std::string check_line(const Check& check);

}  // namespace python

}  // namespace bagcheck::program
