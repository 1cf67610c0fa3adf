#include <cstdio>

#include <nlohmann/json.hpp>
#include "supervisor.hpp"
#include "worker.hpp"

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("bagcheck starts this program itself; try `bagcheck run`.\n", stderr);
    return 2;
  }
  const bagcheck::native::Guard guard(nlohmann::json::parse(argv[1]).value("guard", ""));
  bagcheck::native::supervise([&](int requests, int replies) {
    bagcheck::native::serve(argv[1], guard, requests, replies);
  });
}
