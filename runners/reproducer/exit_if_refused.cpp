// For a call that may raise.
#include <cstdlib>
#include <functional>
#include <iostream>
#include <regex>

void exit_if_refused(const char* memory_fault, const std::function<void()>& call) {
  try {
    call();
  } catch (const std::exception& error) {
    if (std::regex_search(error.what(), std::regex(memory_fault, std::regex::icase))) throw;
    std::cout << "Refused: " << error.what() << "\n";
    std::exit(0);
  }
}
