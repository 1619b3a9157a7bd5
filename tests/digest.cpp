// Prints a digest of one target's f32 results, to compare with another machine's.
#include "tests/support/digest.h"

#include <iostream>

int main(int argc, char **argv) try {
  if (argc != 2) throw std::invalid_argument("usage: sluice_digest TARGET");
  std::cout << sluice::testing::digest(*sluice::testing::open_backend(argv[1]));
} catch (const std::exception &error) {
  std::cerr << error.what() << "\n";
  return 1;
}
