#include "readers/compiled/evaluation/functions.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace rooftile::compiled {
namespace {

using enum Function;
using Inputs = std::array<WarpValues, 3>;
using Signed = std::int64_t;

float real_of(Word word) { return std::bit_cast<float>(static_cast<std::uint32_t>(word)); }
Word word_of(float real) { return std::bit_cast<std::uint32_t>(real); }

// Calls `function` for the lanes whose inputs are known.
template <class Calculate>
void each(const Inputs& in, std::span<Word> results, Calculate function) {
  for (std::size_t lane = 0; lane < results.size(); ++lane) {
    const Word a = in[0][lane];
    const Word b = in[1][lane];
    const Word c = in[2][lane];
    results[lane] = is_unknown(a) ? a : is_unknown(b) ? b : is_unknown(c) ? c : function(a, b, c);
  }
}

class Integers {
 public:
  explicit Integers(Type type)
      : bits_(std::min<Word>(type.bits, 64)),
        mask_(low_bits(~Word{0}, bits_)),
        sign_(type.kind == Type::Kind::signed_integer ? Word{1} << (bits_ - 1) : 0) {}

  void calculate(Function function, const Inputs& in, std::span<Word> results) const {
    const auto with = [&](auto result) {
      each(in, results, [&](Word a, Word b, Word c) { return Word(result(a, b, c)) & mask_; });
    };
    switch (function) {
      case extend:
        return each(in, results, [&](Word a, Word, Word) { return wide(a); });
      case add:
        return with([](Word a, Word b, Word) { return a + b; });
      case subtract:
        return with([](Word a, Word b, Word) { return a - b; });
      case multiply:
        return with([](Word a, Word b, Word) { return a * b; });
      case multiply_add:
        return with([](Word a, Word b, Word c) { return a * b + c; });
      case multiply_high:
        return with([&](Word a, Word b, Word) { return high_half(a, b); });
      case divide:
        return with([&](Word a, Word b, Word) { return quotient(a, b); });
      case remainder:
        return with([&](Word a, Word b, Word) { return a - quotient(a, b) * b; });
      case minimum:
        return with([&](Word a, Word b, Word) { return rank(a) < rank(b) ? a : b; });
      case maximum:
        return with([&](Word a, Word b, Word) { return rank(a) < rank(b) ? b : a; });
      case equal:
        return with([&](Word a, Word b, Word) { return rank(a) == rank(b); });
      case not_equal:
        return with([&](Word a, Word b, Word) { return rank(a) != rank(b); });
      case less:
        return with([&](Word a, Word b, Word) { return rank(a) < rank(b); });
      case less_or_equal:
        return with([&](Word a, Word b, Word) { return rank(a) <= rank(b); });
      case to_real:
        return each(in, results, [&](Word a, Word, Word) { return word_of(as_real(a)); });
      case to_integer:
        return with([&](Word a, Word, Word) { return saturated(real_of(a)); });
      default:
        return on_bits(function, in, results);
    }
  }

 private:
  [[nodiscard]] Word wide(Word a) const { return ((a & mask_) ^ sign_) - sign_; }
  // In the order of the type's values.
  [[nodiscard]] Word rank(Word a) const { return (a & mask_) ^ sign_; }
  [[nodiscard]] bool is_negative(Word a) const { return (a & sign_) != 0; }
  [[nodiscard]] Word magnitude(Word a) const { return is_negative(a) ? -wide(a) : wide(a); }

  [[nodiscard]] Word high_half(Word a, Word b) const {
    __extension__ using Wide = unsigned __int128;
    const Wide whole = Wide(magnitude(a)) * magnitude(b);
    return static_cast<Word>((is_negative(a) != is_negative(b) ? -whole : whole) >> bits_);
  }

  [[nodiscard]] Word quotient(Word a, Word b) const {
    if (magnitude(b) == 0) return 0;
    const Word size = magnitude(a) / magnitude(b);
    return is_negative(a) != is_negative(b) ? -size : size;
  }

  [[nodiscard]] float as_real(Word a) const {
    const auto size = static_cast<float>(magnitude(a));
    return is_negative(a) ? -size : size;
  }

  [[nodiscard]] Word saturated(double real) const {
    const Word most = sign_ != 0 ? sign_ - 1 : mask_;
    if (std::isnan(real)) return 0;
    if (real >= as_double(most)) return most;
    if (real <= -as_double(sign_)) return sign_;
    return real < 0 ? -static_cast<Word>(-real) : static_cast<Word>(real);
  }

  [[nodiscard]] Word shifted_right(Word a, Word count) const {
    if (count >= bits_) return is_negative(a) ? mask_ : 0;
    return sign_ != 0 ? static_cast<Word>(static_cast<Signed>(wide(a)) >> count) : wide(a) >> count;
  }

  [[nodiscard]] Word field(Word a, Word start, Word length) const {
    if (length == 0) return 0;
    const Word top = sign_ != 0 && length < 64 ? Word{1} << (length - 1) : 0;
    return (low_bits(shifted_right(a, start), length) ^ top) - top;
  }

  static Word permuted(Word a, Word b, Word selector) {
    const Word bytes = low_bits(a, 32) | b << 32;
    Word result = 0;
    for (int place = 0; place < 4; ++place) {
      const Word nibble = selector >> (4 * place);
      const Word byte = bytes >> (8 * (nibble & 7)) & 0xff;
      result |= ((nibble & 8) != 0 ? (byte >> 7) * 0xff : byte) << (8 * place);
    }
    return result;
  }

  [[nodiscard]] Word reversed(Word a) const {
    Word result = 0;
    for (Word bit = 0; bit < bits_; ++bit) result = result << 1 | (a >> bit & 1);
    return result;
  }

  // One input that settles the result makes an unknown other one harmless.
  void absorb(Word settling, const Inputs& in, std::span<Word> results) const {
    for (std::size_t lane = 0; lane < results.size(); ++lane) {
      if (!is_unknown(results[lane])) continue;
      for (const Word input : {in[0][lane], in[1][lane]}) {
        if (!is_unknown(input) && (input & mask_) == settling) results[lane] = settling;
      }
    }
  }

  void on_bits(Function function, const Inputs& in, std::span<Word> results) const {
    const auto with = [&](auto result) {
      each(in, results, [&](Word a, Word b, Word c) { return Word(result(a, b, c)) & mask_; });
    };
    switch (function) {
      case bit_and:
        with([](Word a, Word b, Word) { return a & b; });
        return absorb(0, in, results);
      case bit_or:
        with([](Word a, Word b, Word) { return a | b; });
        return absorb(mask_, in, results);
      case bit_xor:
        return with([](Word a, Word b, Word) { return a ^ b; });
      case shift_left:
        return with([](Word a, Word b, Word) { return low_bits(b, 32) < 64 ? a << (b & 63) : 0; });
      case shift_right:
        return with([&](Word a, Word b, Word) { return shifted_right(a, low_bits(b, 32)); });
      case extract:
        return with(
            [&](Word a, Word b, Word c) { return field(a, low_bits(b, 32), low_bits(c, 32)); });
      case permute:
        return with(permuted);
      case count_ones:
        return with([&](Word a, Word, Word) { return std::popcount(a & mask_); });
      case leading_zeros:
        return with([&](Word a, Word, Word) { return bits_ - std::bit_width(a & mask_); });
      case reverse_bits:
        return with([&](Word a, Word, Word) { return reversed(a); });
      default:
        return with([](Word a, Word, Word) { return a; });
    }
  }

  Word bits_;
  Word mask_;
  Word sign_;  // the sign's bit, or 0
};

Word of_reals(Function function, Word first, Word second, Word third) {
  const float a = real_of(first);
  const float b = real_of(second);
  switch (function) {
    case add:
      return word_of(a + b);
    case subtract:
      return word_of(a - b);
    case multiply:
      return word_of(a * b);
    case multiply_add:
      return word_of(std::fma(a, b, real_of(third)));
    case divide:
      return word_of(a / b);
    case minimum:
      return word_of(std::fmin(a, b));
    case maximum:
      return word_of(std::fmax(a, b));
    case equal:
      return a == b ? 1 : 0;
    case not_equal:
      return a != b ? 1 : 0;
    case less:
      return a < b ? 1 : 0;
    case less_or_equal:
      return a <= b ? 1 : 0;
    case round:
      return word_of(
          std::array{std::trunc(a), std::floor(a), std::ceil(a), std::nearbyint(a)}.at(second & 3));
    default:
      return word_of(a);
  }
}

Word from_running_lanes(Function function, const Inputs& in, Word running) {
  Word votes = 0;
  for (Word left = running; left != 0; left &= left - 1) {
    const auto lane = static_cast<std::size_t>(std::countr_zero(left));
    const Word vote = in[function == ballot ? 0 : 1][lane];
    if (is_unknown(vote)) return vote;
    if (vote != 0 && function == first_lane) return in[0][lane];
    votes |= Word{vote != 0} << lane;
  }
  return function == ballot ? votes : in[0][0];
}

}  // namespace

void calculate(Function function, Type type, const Inputs& inputs, Word running,
               std::span<Word> results) {
  if (function == select) {
    for (std::size_t lane = 0; lane < results.size(); ++lane) {
      const Word which = inputs[2][lane];
      const Word chosen = is_unknown(which) ? which : inputs[which != 0 ? 0 : 1][lane];
      results[lane] = is_unknown(chosen) ? chosen : low_bits(chosen, type.bits);
    }
  } else if (function == shuffle) {
    for (std::size_t lane = 0; lane < results.size(); ++lane) {
      const Word source = inputs[1][lane];
      results[lane] = is_unknown(source) ? source : inputs[0][source % results.size()];
    }
  } else if (crosses_lanes(function)) {
    std::ranges::fill(results, from_running_lanes(function, inputs, running));
  } else if (type.kind == Type::Kind::real) {
    each(inputs, results, [&](Word a, Word b, Word c) { return of_reals(function, a, b, c); });
  } else {
    Integers(type).calculate(function, inputs, results);
  }
}

}  // namespace rooftile::compiled
