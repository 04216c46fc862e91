//! The vector instructions that kernels may use.

use std::sync::LazyLock;

/// An instruction set that this processor has.
///
/// Kernels are chosen for [`Isa::best`] unless one is named, as tests and benchmarks do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa(pub(crate) Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    /// What every processor of the target has: SSE2 on x86-64, NEON on aarch64.
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Isa {
    /// The widest that this processor has.
    pub fn best() -> Self {
        static BEST: LazyLock<Isa> =
            LazyLock::new(|| Isa::available().last().unwrap_or(Isa(Level::Baseline)));
        *BEST
    }

    /// All that this processor has, narrowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let wider = {
            use std::is_x86_feature_detected as has;
            let avx2 = has!("avx2") && has!("f16c");
            // VBMI2 marks the generations that run 512-bit code without lowering their clock.
            let avx512 = avx2
                && has!("avx512bw")
                && has!("avx512dq")
                && has!("avx512vl")
                && has!("avx512vbmi2");
            [avx2.then_some(Level::Avx2), avx512.then_some(Level::Avx512)]
        };
        #[cfg(not(target_arch = "x86_64"))]
        let wider = [None];
        std::iter::once(Level::Baseline).chain(wider.into_iter().flatten()).map(Self)
    }

    /// The bytes in one of its vector registers.
    pub fn width(self) -> usize {
        match self.0 {
            Level::Baseline => 16,
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => 32,
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => 64,
        }
    }
}

/// `value`, at no cost, but without the compiler knowing how it came about.
#[inline(always)]
pub(crate) fn opaque(mut value: usize) -> usize {
    // SAFETY: it does nothing.
    unsafe {
        std::arch::asm!("/* {0} */", inout(reg) value, options(pure, nomem, nostack, preserves_flags))
    };
    value
}

/// Compiles an `#[inline(always)]` function once for each instruction set, as the function of the
/// same name in the modules `baseline`, `avx2` and `avx512`.
macro_rules! for_each_isa {
    ($name:ident [$($generics:tt)*] [$($parameters:tt)*] ($($argument:ident: $type:ty),*) $(-> $result:ty)?) => {
        mod baseline {
            use super::*;
            pub(super) unsafe fn $name<$($generics)*>($($argument: $type),*) $(-> $result)? {
                // SAFETY: the contract is that of the function that this one wraps.
                unsafe { super::$name::<$($parameters)*>($($argument),*) }
            }
        }
        #[cfg(target_arch = "x86_64")]
        pub(crate) mod avx2 {
            use super::*;
            #[target_feature(enable = "avx2,f16c")]
            pub(crate) unsafe fn $name<$($generics)*>($($argument: $type),*) $(-> $result)? {
                // SAFETY: the contract is that of the function that this one wraps.
                unsafe { super::$name::<$($parameters)*>($($argument),*) }
            }
        }
        #[cfg(target_arch = "x86_64")]
        pub(crate) mod avx512 {
            use super::*;
            #[target_feature(enable = "avx512bw,avx512dq,avx512vl")]
            pub(crate) unsafe fn $name<$($generics)*>($($argument: $type),*) $(-> $result)? {
                // SAFETY: the contract is that of the function that this one wraps.
                unsafe { super::$name::<$($parameters)*>($($argument),*) }
            }
        }
    };
}
pub(crate) use for_each_isa;
