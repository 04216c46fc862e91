//! Every kernel, on every instruction set, against arithmetic done another way.

use mpi_datatype::Operation::{self, *};
use mpi_datatype::Predefined::{self, *};
use mpi_datatype::{Datatype, Isa};
use rustc_apfloat::{Float, ieee};

use crate::noise;

/// Long enough for groups of every size, with a tail.
const LENGTH: usize = 199;

/// Checks all three forms of a kernel, at odd addresses, on elements given as little-endian bytes.
fn check(
    operation: Operation,
    predefined: Predefined,
    left: &[u8],
    right: &[u8],
    agrees: impl Fn(&[u8], &[u8], &[u8]) -> bool,
) {
    let size = predefined.size();
    for isa in Isa::available() {
        let kernel = operation.kernel_for(predefined, isa).unwrap();
        for target in 0..3 {
            let mut buffers =
                [left, right, &vec![0; left.len()]].map(|bytes| [&[0xa5], bytes, &[0xa5]].concat());
            let [a, b, c] = buffers.each_mut().map(|buffer| buffer[1..].as_mut_ptr());
            // SAFETY: each buffer holds that many elements.
            unsafe { kernel.combine(a, b, [a, b, c][target], left.len() / size) };
            let [0xa5, out @ .., 0xa5] = &buffers[target][..] else {
                panic!("{operation:?} on {predefined:?} overran")
            };
            for ((a, b), out) in left.chunks(size).zip(right.chunks(size)).zip(out.chunks(size)) {
                assert!(
                    agrees(a, b, out),
                    "{operation:?} on {predefined:?}, {isa:?}: {a:x?} and {b:x?} gave {out:x?}"
                );
            }
        }
    }
}

#[test]
fn long_operands_give_the_same_at_every_alignment() {
    let cases = [(Sum, Int64), (Max, Int16), (Bxor, Byte), (Sum, Int), (Minloc, TwoInt)];
    let cases = cases.into_iter().zip([2048, 2050, 3001, 4100, 2120]);
    for (((operation, predefined), len), isa) in
        cases.flat_map(|case| Isa::available().map(move |isa| (case, isa)))
    {
        let (kernel, size) = (operation.kernel_for(predefined, isa).unwrap(), predefined.size());
        let (left, right) = (noise(len, 1), noise(len, 2));
        let mut expected = right.clone();
        for (a, b) in left.chunks(size).zip(expected.chunks_mut(size)) {
            // SAFETY: each is one element.
            unsafe { kernel.combine(a.as_ptr(), b.as_ptr(), b.as_mut_ptr(), 1) };
        }
        for (from, to) in
            (0..64).step_by(2).flat_map(|from| (0..64).step_by(8).map(move |to| (from, to)))
        {
            let (a, mut b) = (
                [&vec![0; from], &left[..]].concat(),
                [&vec![0; to], &right[..], &[0; 64]].concat(),
            );
            let out = b[to..].as_mut_ptr();
            // SAFETY: both hold that many elements.
            unsafe { kernel.combine(a[from..].as_ptr(), out, out, len / size) };
            assert!(
                b == [&vec![0; to], &expected[..], &[0; 64]].concat(),
                "{operation:?}, {isa:?}, {from}, {to}"
            );
        }
    }
}

fn bits(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))
}

#[test]
fn integers_wrap_and_keep_their_sign() {
    let signed = [
        SignedChar, Short, Int, Long, LongLong, Int8, Int16, Int32, Int64, Aint, Offset, Count,
        Integer,
    ];
    let sized = [Integer1, Integer2, Integer4, Integer8, Integer16];
    let unsigned = [
        UnsignedChar,
        UnsignedShort,
        Unsigned,
        UnsignedLong,
        UnsignedLongLong,
        Uint8,
        Uint16,
        Uint32,
        Uint64,
    ];
    let others =
        [Char, Byte, CBool, CxxBool, Logical, Logical1, Logical2, Logical4, Logical8, Logical16];
    for predefined in [&signed[..], &sized, &unsigned, &others].concat() {
        let (size, unused) = (predefined.size(), 128 - 8 * predefined.size());
        let is_signed =
            !unsigned.contains(&predefined) && (predefined != Char || std::ffi::c_char::MIN != 0);
        let value = |bytes: &[u8]| {
            if is_signed { (bits(bytes) << unused) as i128 >> unused } else { bits(bytes) as i128 }
        };
        let [left, right] = [2, 3].map(|period| {
            let mut bytes = noise(LENGTH * size, period as u64);
            bytes.chunks_mut(size).step_by(period).for_each(|element| element.fill(0));
            bytes
        });
        for operation in
            Operation::ALL.into_iter().filter(|operation| operation.kernel(predefined).is_some())
        {
            check(operation, predefined, &left, &right, |a, b, out| {
                let (a, b) = (value(a), value(b));
                let expected = match operation {
                    Max => a.max(b),
                    Min => a.min(b),
                    Sum => a.wrapping_add(b),
                    Prod => a.wrapping_mul(b),
                    Land => (a != 0 && b != 0).into(),
                    Lor => (a != 0 || b != 0).into(),
                    Lxor => ((a != 0) != (b != 0)).into(),
                    Band => a & b,
                    Bor => a | b,
                    Bxor => a ^ b,
                    Replace => a,
                    NoOp => b,
                    Minloc | Maxloc => return false,
                };
                out == &expected.to_le_bytes()[..size]
            });
        }
    }
}

/// Checks a real type and its complex twins against software floating point.
fn check_floats<F: Float>(reals: &[Predefined], complexes: &[Predefined], length: usize) {
    let size = reals[0].size();
    let value = |bytes: &[u8]| F::from_bits(bits(bytes));
    let same = |out: &[u8], expected: F| {
        value(out).bitwise_eq(expected) || value(out).is_nan() && expected.is_nan()
    };
    let [left, right] = [(3, 1), (5, 8)].map(|(seed, pace)| {
        let special = [
            F::ZERO,
            -F::ZERO,
            F::INFINITY,
            -F::INFINITY,
            F::NAN,
            F::SMALLEST,
            F::largest(),
            F::smallest_normalized(),
        ];
        let mut numbers: Vec<_> = (0..64).map(|i| special[i / pace % 8].to_bits()).collect();
        // All 16-bit patterns are valid. Wider ones are kept near each other, so that they round.
        let ordinary = |bytes: &[u8]| {
            F::from_i128(bits(bytes) as i128).value.scalbn(i32::from(bytes[0] % 8) - 127).to_bits()
        };
        numbers.extend(
            noise(32 * length, seed)
                .chunks(16)
                .map(|bytes| if size == 2 { bits(&bytes[..2]) } else { ordinary(bytes) }),
        );
        numbers
            .iter()
            .flat_map(|number| number.to_le_bytes().into_iter().take(size))
            .collect::<Vec<_>>()
    });
    for &real in reals {
        check(Sum, real, &left, &right, |a, b, out| same(out, (value(a) + value(b)).value));
        check(Prod, real, &left, &right, |a, b, out| same(out, (value(a) * value(b)).value));
        check(Max, real, &left, &right, |a, b, out| out == if value(a) > value(b) { a } else { b });
        check(Min, real, &left, &right, |a, b, out| out == if value(a) < value(b) { a } else { b });
    }
    for &complex in complexes {
        let parts = |bytes: &[u8]| (value(&bytes[..size]), value(&bytes[size..]));
        let both = |out: &[u8], re: F, im: F| same(&out[..size], re) && same(&out[size..], im);
        check(Sum, complex, &left, &right, |x, y, out| {
            let ((a, b), (c, d)) = (parts(x), parts(y));
            both(out, (a + c).value, (b + d).value)
        });
        check(Prod, complex, &left, &right, |x, y, out| {
            let ((a, b), (c, d)) = (parts(x), parts(y));
            both(out, ((a * c).value - (b * d).value).value, ((a * d).value + (b * c).value).value)
        });
    }
}

#[test]
fn floats_round_as_ieee_754_says() {
    check_floats::<ieee::Half>(&[Real2, Float16], &[Complex4], 2000);
    check_floats::<ieee::BFloat>(&[Bfloat16], &[], 2000);
    check_floats::<ieee::Single>(
        &[Predefined::Float, Real, Real4],
        &[CFloatComplex, CxxFloatComplex, Complex, Complex8],
        LENGTH,
    );
    check_floats::<ieee::Double>(
        &[Double, DoublePrecision, Real8],
        &[CDoubleComplex, CxxDoubleComplex, DoubleComplex, Complex16],
        LENGTH,
    );
    check_floats::<ieee::Quad>(&[Real16], &[Complex32], LENGTH);
    #[cfg(all(target_arch = "x86_64", unix))]
    check_floats::<ieee::X87DoubleExtended>(
        &[LongDouble],
        &[CLongDoubleComplex, CxxLongDoubleComplex],
        LENGTH,
    );
}

/// A small integer, stored as `predefined`.
fn encode(predefined: Predefined, value: i8) -> Vec<u8> {
    fn float<F: Float>(value: i8) -> u128 {
        F::from_i128(value.into()).value.to_bits()
    }
    let bits = match (Band.kernel(predefined), predefined.size()) {
        (Some(_), _) => value as u128,
        (_, 4) => float::<ieee::Single>(value),
        (_, 8) => float::<ieee::Double>(value),
        _ if cfg!(target_arch = "x86_64") => float::<ieee::X87DoubleExtended>(value),
        _ => float::<ieee::Quad>(value),
    };
    bits.to_le_bytes()[..predefined.size()].to_vec()
}

#[test]
fn pairs_prefer_the_lower_index() {
    let named = Predefined::ALL.into_iter().filter_map(Predefined::pair);
    for (value, index) in named.chain([(Double, Int64), (Int8, Short), (LongDouble, Integer16)]) {
        let datatype = Datatype::value_index(value, index).unwrap();
        let [left, right] = [1, 2].map(|seed| {
            noise(LENGTH, seed).iter().map(|&n| (n as i8 % 3, n as i8 / 4)).collect::<Vec<_>>()
        });
        let pack = |pairs: &[(i8, i8)]| -> Vec<u8> {
            pairs.iter().flat_map(|&(v, i)| [encode(value, v), encode(index, i)].concat()).collect()
        };
        for (operation, sign) in [(Minloc, 1), (Maxloc, -1)] {
            let best =
                |(&a, &b): (&(i8, i8), _)| std::cmp::min_by_key(a, b, |&(v, i)| (sign * v, i));
            let expected = pack(&left.iter().zip(&right).map(best).collect::<Vec<_>>());
            let named = datatype.as_predefined().into_iter();
            let kernels = named.flat_map(|named| {
                Isa::available().filter_map(move |isa| operation.kernel_for(named, isa))
            });
            for kernel in kernels.chain([operation.bind(&datatype).unwrap()]) {
                let mut inout = pack(&right);
                kernel.accumulate_packed(&pack(&left), &mut inout);
                assert!(inout == expected, "{operation:?} on {value:?} and {index:?}");
            }
        }
    }
}

#[test]
fn each_group_of_types_has_its_operations() {
    let defined = |datatype: &Datatype| {
        Operation::ALL[..12]
            .iter()
            .copied()
            .filter(|op| op.bind(datatype).is_ok())
            .collect::<Vec<_>>()
    };
    let integer = [Max, Min, Sum, Prod, Land, Band, Lor, Bor, Lxor, Bxor];
    assert_eq!(defined(Char.datatype()), integer);
    assert_eq!(defined(&Datatype::fortran_integer(9).unwrap()), integer);
    assert_eq!(defined(&Double.datatype().dup()), [Max, Min, Sum, Prod]);
    assert_eq!(defined(&Datatype::fortran_complex(Some(6), None).unwrap()), [Sum, Prod]);
    assert_eq!(defined(Logical.datatype()), [Land, Lor, Lxor]);
    assert_eq!(defined(Byte.datatype()), [Band, Bor, Bxor]);
    assert_eq!(defined(TwoReal.datatype()), [Minloc, Maxloc]);
    for none in [Packed, Wchar, Character, Lb] {
        assert_eq!(defined(none.datatype()), []);
    }
}
