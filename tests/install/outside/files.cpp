// Succeeds if the file that it is given holds two elements.
#include <lanefold/io.hpp>

int main(int argc, char** argv) {
  return argc == 2 && lanefold::io::load(argv[1]).size() == 2 ? 0 : 1;
}
