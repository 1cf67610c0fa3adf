// A profile's variables may be secrets, so a reproducer reads them from the profile.
#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <regex>
#include <sstream>

void set_from_profile(const std::string& name, const std::string& path) {
  std::ifstream file(path);
  std::string text(std::istreambuf_iterator<char>(file), {}), value;
  std::erase(text, '\0');  // It may be UTF-16.
  const std::string string = R"("(?:\\.|[^"\\])*")";
  text = std::regex_replace(text, std::regex("(" + string + R"()|//.*|/\*[\s\S]*?\*/)"), "$1");
  std::smatch found;
  if (std::regex_search(text, found,
                        std::regex('"' + name + R"("\s*:\s*()" + string + R"(|[-+.\w]+))"))) {
    std::istringstream(found[1]) >> std::quoted(value);
    const std::string folder = path.substr(0, path.rfind('/'));
    value = std::regex_replace(value, std::regex(R"(\$.PROFILE_DIR.)"), folder);
    setenv(name.c_str(), value.c_str(), 1);
  }
  if (getenv(name.c_str())) return;
  std::cerr << "set " << name << " as " << path << " does\n";
  std::exit(2);
}
