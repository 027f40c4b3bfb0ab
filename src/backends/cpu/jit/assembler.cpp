// The loops around the blocks, and the encoding of instructions. Only this file knows Xbyak.
#include "backends/cpu/jit/assembler.hpp"

#define XBYAK_NO_OP_NAMES
#include <xbyak/xbyak.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace lanefold::cpu::jit {
namespace {

using Xbyak::Operand;
using Xbyak::Reg64;
using Xbyak::Ymm;

/// More than any instruction takes, with its address and its pieces.
constexpr std::size_t most_bytes = 192;

/// It writes to a plain buffer, which never becomes executable.
class Assembler : public Xbyak::CodeGenerator {
 public:
  Assembler(const Source& source, const Code<PlacedOp>& code, std::vector<std::uint8_t>& buffer)
      : CodeGenerator(buffer.size(), buffer.data()),
        source_(source),
        code_(code),
        has_avx512_(code.isa == Isa::avx512),
        pointers_(source.pointers(), -1) {
    setDefaultJmpNEAR(true);
    std::size_t used = 0;
    for (std::size_t i = 0; i < pointers_.size() && used < spare_.size(); ++i) {
      if (!is_scalar(i)) pointers_[i] = static_cast<int>(used++);
    }
    for (std::size_t i = first_saved; i < used; ++i) push(spare_[i]);
    for (std::size_t i = 0; i < pointers_.size(); ++i) {
      if (pointers_[i] >= 0) mov(spare_[pointers_[i]], pointer(i));
    }
    emit(start, false);
    Xbyak::Label row;
    Xbyak::Label done;
    L(row);
    emit_row();
    if (source.reduces_rows) emit(finish, false);
    sub(qword[frame_ + offsetof(FrameHead, rows)], 1);
    jz(done);
    advance_pointers();
    jmp(row);
    L(done);
    if (!source.reduces_rows) emit(finish, false);
    vzeroupper();
    for (std::size_t i = used; i-- > first_saved;) pop(spare_[i]);
    ret();
  }

 private:
  [[nodiscard]] Xbyak::Address pointer(std::size_t index, std::size_t member = 0) const {
    return qword[frame_ + (sizeof(FrameHead) + index * sizeof(Pointer) + member)];
  }

  [[nodiscard]] bool is_scalar(std::size_t index) const {
    return index < source_.inputs.size() &&
           source_.inputs[index].form == Source::Input::Form::scalar;
  }

  void advance_pointers() {
    for (std::size_t i = 0; i < pointers_.size() + source_.prefetch_rates.size(); ++i) {
      if (is_scalar(i)) continue;
      const Xbyak::Address step = pointer(i, offsetof(Pointer, row_step));
      if (i < pointers_.size() && pointers_[i] >= 0) {
        add(spare_[pointers_[i]], step);
      } else {
        mov(rax, step);
        add(pointer(i), rax);
      }
    }
  }

  void emit_row() {
    emit(row_start, false);
    xor_(index_, index_);
    lea(last_, ptr[length_ - code_.body_lanes]);
    Xbyak::Label done;
    if (source_.streams && code_.streams) {
      Xbyak::Label cached;
      test(mode_, mode::stream);
      jz(cached);
      if (source_.aligns_rows()) emit_head();
      emit_body(true);
      emit_tail(true);
      jmp(done);
      L(cached);
    }
    emit_body(false);
    emit_tail(false);
    L(done);
  }

  /// Takes the elements before the output is aligned. Some after those are computed again.
  void emit_head() {
    const Source::Output& output = source_.outputs[0];
    const std::size_t size =
        itemsize(source_.code[output.values[0]].type) * (output.values[1] < 0 ? 1 : 2);
    const auto count_bytes = [this, index = source_.inputs.size()] {
      pointers_[index] < 0 ? mov(rax, pointer(index)) : mov(rax, spare_[pointers_[index]]);
      neg(rax);
      and_(eax, stream_alignment - 1);
    };
    Xbyak::Label done;
    count_bytes();
    jz(done);
    emit(tail, true);
    count_bytes();
    shr(eax, std::countr_zero(size));
    mov(index_, rax);
    L(done);
  }

  void emit_body(bool streams) {
    Xbyak::Label turn;
    Xbyak::Label done;
    cmp(index_, last_);
    jg(done);
    nop((32 - getSize() % 32) % 32);
    L(turn);
    emit_prefetches(code_.body_lanes);
    emit(body, streams);
    add(index_, code_.body_lanes);
    cmp(index_, last_);
    jle(turn);
    L(done);
  }

  /// Its last turn starts early, so as to end with the row, and skips the lanes that are done. In a
  /// row that is shorter than a turn, it runs into the padding.
  void emit_tail(bool streams) {
    const Xbyak::Address anchor = qword[frame_ + offsetof(FrameHead, anchor)];
    const Xbyak::Address skipped = qword[frame_ + offsetof(FrameHead, skipped)];
    Xbyak::Label turn;
    Xbyak::Label ready;
    Xbyak::Label done;
    cmp(index_, length_);
    jge(done);
    lea(rax, ptr[constants_ + validity_bytes]);
    mov(anchor, rax);
    lea(last_, ptr[length_ - code_.tail_lanes]);
    test(last_, last_);
    jns(turn);
    add(anchor, validity_bytes);
    mov(skipped, length_);
    jmp(ready);
    L(turn);
    mov(rax, index_);
    cmp(index_, last_);
    cmovg(index_, last_);
    sub(rax, index_);
    mov(skipped, rax);
    L(ready);
    emit_prefetches(code_.tail_lanes);
    emit(tail, streams);
    add(index_, code_.tail_lanes);
    cmp(index_, length_);
    jl(turn);
    L(done);
  }

  void emit_prefetches(int lanes) {
    if (source_.prefetch_rates.empty()) return;
    Xbyak::Label done;
    test(mode_, mode::prefetch);
    jz(done);
    std::size_t index = pointers_.size();
    for (const int rate : source_.prefetch_rates) {
      if (source_.prefetching == Prefetching::interleaved) {
        emit_interleaved_prefetches(pointer(index++), rate, (lanes * rate + 63) / 64);
        continue;
      }
      imul(rax, index_, rate);
      add(rax, pointer(index++));
      const bool first_level = source_.prefetching == Prefetching::first_level;
      for (int line = 0; line < lanes * rate; line += 64)
        first_level ? prefetcht0(ptr[rax + line]) : prefetcht1(ptr[rax + line]);
    }
    L(done);
  }

  /// A line's number within its block has 8 bits. Rotating them by 2 sends neighbours to different
  /// pages, and still names each line of the block once.
  void emit_interleaved_prefetches(const Xbyak::Address& first, int rate, int lines) {
    static_assert(page_bytes * interleaved_pages == 64 << 8 && interleaved_pages == 1 << 2);
    const int together = std::gcd(lines, interleaved_pages);
    for (int line = 0; line < lines; line += together) {
      imul(rax, index_, rate);
      add(rax, first);
      shr(rax, 6);
      if (line > 0) add(rax, line);
      if (together > 1) and_(rax, -together);
      ror(al, 2);
      shl(rax, 6);
      for (int page = 0; page < together; ++page) prefetcht0(ptr[rax + page * page_bytes]);
    }
  }

  /// It may take instructions, and rax.
  Xbyak::RegExp locate(const Address& address) {
    switch (address.base) {
      case Address::Base::frame: return frame_ + address.offset;
      case Address::Base::constants: return constants_ + address.offset;
      case Address::Base::validity:
        in_rax_ = -1;
        imul(rax, ptr[frame_ + offsetof(FrameHead, skipped)], -address.scale);
        add(rax, ptr[frame_ + offsetof(FrameHead, anchor)]);
        return rax + address.offset;
      case Address::Base::pointer: break;
    }
    const int held = pointers_[address.pointer];
    const bool is_encodable = address.scale <= 8 && std::popcount<unsigned>(address.scale) <= 1;
    const bool is_known =
        (held >= 0 && is_encodable) || std::exchange(in_rax_, address.pointer) == address.pointer;
    if (!is_encodable) {
      if (is_known) return rax + address.offset;
      imul(rax, index_, address.scale);
      held < 0 ? add(rax, pointer(address.pointer)) : add(rax, spare_[held]);
      return rax + address.offset;
    }
    if (!is_known) mov(rax, pointer(address.pointer));
    const Reg64& base = held < 0 ? rax : spare_[held];
    return address.scale == 0 ? base + address.offset
                              : base + index_ * address.scale + address.offset;
  }

  /// The start of a register: `1 / share` of it, or 16 bytes if that is more.
  [[nodiscard]] Ymm vector(int reg, int share = 1) const {
    const int bits = std::max(8 * code_.vector_bytes() / share, 128);
    const auto kind = bits == 512 ? Operand::ZMM : bits == 256 ? Operand::YMM : Operand::XMM;
    return Ymm(std::max(reg, 0), kind, bits);
  }

  void emit(Block block, bool streams) {
    in_rax_ = -1;
    for (const PlacedOp& op : code_.blocks[block]) {
      if (op.code == Opcode::store || op.code == Opcode::stream) {
        const Xbyak::RegExp to = locate(op.out.address);
        if (!streams || op.code == Opcode::store) {
          vmovups(ptr[to], vector(op.in[0].reg));
        } else {
          block == tail ? stream_unaligned(to, op.in[0].reg) : stream_aligned(to, op.in[0].reg);
        }
        continue;
      }
      const Place& last = op.in[op.arity - 1];
      if (last.reg < 0) {
        encode(op, ptr[locate(last.address)]);
      } else {
        encode(op, vector(last.reg, form_of(op.code).reads_part ? op.immediate : 1));
      }
    }
  }

  /// A line that is written partly through the cache and partly past it costs over 100 ns. Only
  /// words can bypass it at any address, and they go by way of the red zone below the stack.
  void stream_unaligned(const Xbyak::RegExp& to, int reg) {
    constexpr int copy = 72;
    vmovups(ptr[rsp - copy], vector(reg));
    mov(ptr[rsp - 8], rcx);
    for (int at = 0; at < code_.vector_bytes(); at += 8) {
      mov(rcx, ptr[rsp - (copy - at)]);
      movnti(ptr[to + at], rcx);
    }
    mov(rcx, ptr[rsp - 8]);
  }

  void stream_aligned(const Xbyak::RegExp& to, int reg) {
    const int pieces = code_.vector_bytes() / stream_alignment;
    const Ymm scratch = vector(code_.registers() - 1, pieces);
    vmovntps(ptr[to], vector(reg, pieces));
    for (int piece = 1; piece < pieces; ++piece) {
      has_avx512_ ? vextractf32x4(scratch, vector(reg), piece)
                  : vextractf128(scratch, vector(reg), piece);
      vmovntps(ptr[to + piece * stream_alignment], scratch);
    }
  }

  /// `compare(target)`. AVX-512 compares into a mask register, from which the lanes are filled.
  template <class Compare>
  void emit_test(const Ymm& out, int size, const Compare& compare) {
    if (!has_avx512_) return compare(out);
    compare(k1);
    if (size < 4) return size == 1 ? vpmovm2b(out, k1) : vpmovm2w(out, k1);
    size == 4 ? vpmovm2d(out, k1) : vpmovm2q(out, k1);
  }

  /// Few ratios pass the largest, and the sign of a fused multiply-add tells which without a
  /// division. The maximum passes over the NaN of 0 / 0.
  void emit_raise(const Ymm& best, const Ymm& above, const Operand& below) {
    const Ymm scratch = vector(code_.registers() - 1);
    Xbyak::Label done;
    vmovups(scratch, above);
    vfmsub231pd(scratch, best, below);
    if (has_avx512_) vpmovq2m(k1, scratch);
    has_avx512_ ? kortestb(k1, k1) : vtestpd(scratch, scratch);
    jz(done);
    vdivpd(scratch, above, below);
    vmaxpd(best, scratch, best);
    for (int lanes = code_.vector_bytes() / 16; lanes > 0; lanes /= 2) {
      has_avx512_ ? valignq(scratch, best, best, lanes)
                  : vpermpd(scratch, best, lanes == 2 ? 0x4e : 0xb1);
      vmaxpd(best, scratch, best);
    }
    L(done);
  }

  /// `last` is the last operand.
  void encode(const PlacedOp& op, const Operand& last) {
    const Ymm out = vector(op.out.reg);
    const Ymm half = vector(op.out.reg, 2);
    const Ymm a = vector(op.in[0].reg);
    const Ymm b = vector(op.in[1].reg);
    const std::uint8_t imm = op.immediate;
    const int compared =
        1 << ((static_cast<int>(op.code) - static_cast<int>(Opcode::vpcmpeqb)) & 3);
    switch (op.code) {
      // clang-format off
#define LANEFOLD_CASE(name) case Opcode::name: return name(out, a, last);
      LANEFOLD_X86_COMMUTING(LANEFOLD_CASE) LANEFOLD_X86_ORDERED(LANEFOLD_CASE)
#undef LANEFOLD_CASE
#define LANEFOLD_CASE(name) case Opcode::name: return emit_test(out, compared, [&](const auto& to) { name(to, a, last); });
      LANEFOLD_X86_COMPARING(LANEFOLD_CASE)
#undef LANEFOLD_CASE
#define LANEFOLD_CASE(name) case Opcode::name: return name(out, last);
      LANEFOLD_X86_UNARY(LANEFOLD_CASE) LANEFOLD_X86_WIDENING(LANEFOLD_CASE)
#undef LANEFOLD_CASE
#define LANEFOLD_CASE(name) case Opcode::name: return name(half, a);
      LANEFOLD_X86_NARROWING(LANEFOLD_CASE)
#undef LANEFOLD_CASE
#define LANEFOLD_CASE(name) case Opcode::name: return name(out, a, imm);
      LANEFOLD_X86_SHIFTING(LANEFOLD_CASE)
#undef LANEFOLD_CASE
#define LANEFOLD_CASE(name) case Opcode::name: return name(out, b, last);
      LANEFOLD_X86_FUSED(LANEFOLD_CASE)
#undef LANEFOLD_CASE
          // clang-format on
          case Opcode::vcmpps
          : return emit_test(out, 4, [&](const auto& to) { vcmpps(to, a, last, imm); });
      case Opcode::vcmppd:
        return emit_test(out, 8, [&](const auto& to) { vcmppd(to, a, last, imm); });
      case Opcode::vroundps:
        return has_avx512_ ? vrndscaleps(out, last, imm) : vroundps(out, last, imm);
      case Opcode::vroundpd:
        return has_avx512_ ? vrndscalepd(out, last, imm) : vroundpd(out, last, imm);
      case Opcode::vshufps: return vshufps(out, a, last, imm);
      case Opcode::vcvtps2ph: return vcvtps2ph(half, a, 0);
      case Opcode::vpsllw_by: return vpsllw(out, a, last);
      case Opcode::vpsrlw_by: return vpsrlw(out, a, last);
      case Opcode::vpsraw_by: return vpsraw(out, a, last);
      case Opcode::vpblendvb: return vpblendvb(out, b, last, a);
      case Opcode::vpternlogd: return vpternlogd(out, b, last, 0xac);
      case Opcode::down:
        return has_avx512_ ? valignd(out, a, a, imm / 4) : vextractf128(half, a, 1);
      case Opcode::join:
        if (!has_avx512_) return vinsertf128(out, a, vector(op.in[1].reg, 2), 1);
        return vinsertf64x4(Xbyak::Zmm(op.out.reg), Xbyak::Zmm(op.in[0].reg),
                            vector(op.in[1].reg, 2), 1);
      case Opcode::load_piece: return vmovups(Xbyak::Xmm(op.out.reg), last);
      case Opcode::insert_piece:
        return has_avx512_ ? vinsertf32x4(out, a, last, imm) : vinsertf128(out, a, last, imm);
      case Opcode::raise: return emit_raise(out, b, last);
      case Opcode::move: return vmovups(out, last);
      case Opcode::store:
      case Opcode::stream: break;
    }
  }

  const Source& source_;
  const Code<PlacedOp>& code_;
  bool has_avx512_;
  // The arguments, by the System V calling convention.
  Reg64 frame_ = rdi;
  Reg64 length_ = rsi;
  Reg64 constants_ = rdx;
  Xbyak::Reg32 mode_ = ecx;
  Reg64 index_ = r8;
  Reg64 last_ = r9;  ///< the greatest index at which a turn may start
  std::array<Reg64, 8> spare_{r10, r11, rbx, rbp, r12, r13, r14, r15};
  static constexpr std::size_t first_saved = 2;  ///< the caller keeps values in the others
  std::vector<int> pointers_;                    ///< into `spare_`; -1 for one that stays in memory
  int in_rax_ = -1;                              ///< the pointer that `locate` has left there
};

}  // namespace

std::vector<std::uint8_t> assemble(const Source& source, const Code<PlacedOp>& code) {
  std::size_t count =
      12 + source.pointers() + code.blocks[body].size() + 3 * code.blocks[tail].size();
  for (const int rate : source.prefetch_rates) count += 9 + 4 * code.body_lanes * rate / 64;
  for (const std::vector<PlacedOp>& block : code.blocks) count += block.size();
  std::vector<std::uint8_t> buffer(count * most_bytes);
  buffer.resize(Assembler(source, code, buffer).getSize());
  return buffer;
}

}  // namespace lanefold::cpu::jit
