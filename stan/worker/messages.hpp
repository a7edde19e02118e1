// Named arrays over standard input and output. Twin of bayessim/backend/worker.py.
//
// A request is a word and a count of arrays. An array is its name, whether it holds whole numbers,
// its shape, and its values by columns. Counts and whole numbers take four bytes.
// A reply is a word, a text with a line for each array's name and shape, and then all values.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#ifdef __linux__
#include <fcntl.h>
#endif

#include <stan/io/array_var_context.hpp>

namespace bayessim {

struct Array {
  std::vector<std::size_t> shape;
  Eigen::VectorXd reals;
  std::vector<int> integers;
  bool whole = false;
};

inline Array to_array(Eigen::VectorXd values) {
  return {{static_cast<std::size_t>(values.size())}, std::move(values)};
}

inline Array to_array(double value) { return {{}, Eigen::VectorXd::Constant(1, value)}; }

struct Message {
  std::string word;
  std::map<std::string, Array> arrays;

  Eigen::VectorXd& vector(const char* name) { return arrays.at(name).reals; }
  int integer(const char* name) { return arrays.at(name).integers.at(0); }

  stan::io::array_var_context context() const {
    std::vector<std::string> names[2];
    std::vector<std::vector<std::size_t>> shapes[2];
    std::vector<double> reals;
    std::vector<int> integers;
    for (const auto& [name, array] : arrays) {
      names[array.whole].push_back(name);
      shapes[array.whole].push_back(array.shape);
      reals.insert(reals.end(), array.reals.data(), array.reals.data() + array.reals.size());
      integers.insert(integers.end(), array.integers.begin(), array.integers.end());
    }
    return {names[0], reals, shapes[0], names[1], integers, shapes[1]};
  }
};

// So that a message passes without the two processes taking turns. A refusal costs only speed.
inline void widen_pipes() {
#ifdef F_SETPIPE_SZ
  for (int pipe : {0, 1}) fcntl(pipe, F_SETPIPE_SZ, 1 << 18);
#endif
  static char held[1 << 18];
  std::setvbuf(stdout, held, _IOFBF, sizeof held);
}

// The input ends when Python closes it or dies, and the worker ends with it.
template <typename T>
void read_into(T* values, std::size_t count) {
  if (count && std::fread(values, sizeof(T), count, stdin) != count) std::_Exit(0);
}

inline int read_count() {
  int count;
  read_into(&count, 1);
  return count;
}

inline std::string read_text() {
  std::string text(read_count(), ' ');
  read_into(text.data(), text.size());
  return text;
}

inline Message read_message() {
  Message message{read_text()};
  for (int left = read_count(); left > 0; --left) {
    Array& array = message.arrays[read_text()];
    array.whole = read_count();
    array.shape.resize(read_count());
    std::size_t size = 1;
    for (std::size_t& length : array.shape) size *= length = read_count();
    array.integers.resize(array.whole ? size : 0);
    array.reals.resize(array.whole ? 0 : size);
    read_into(array.integers.data(), array.integers.size());
    read_into(array.reals.data(), array.reals.size());
  }
  return message;
}

inline void write_text(const std::string& text) {
  const int count = text.size();
  std::fwrite(&count, sizeof count, 1, stdout);
  std::fwrite(text.data(), 1, text.size(), stdout);
}

// Replies hold no whole numbers.
inline void write_message(const Message& message) {
  std::string layout;
  for (const auto& [name, array] : message.arrays) {
    layout += name;
    for (std::size_t length : array.shape) layout += ' ' + std::to_string(length);
    layout += '\n';
  }
  write_text(message.word);
  write_text(layout);
  for (const auto& [name, array] : message.arrays) {
    if (array.reals.size()) {
      std::fwrite(array.reals.data(), sizeof(double), array.reals.size(), stdout);
    }
  }
  std::fflush(stdout);
}

}  // namespace bayessim
