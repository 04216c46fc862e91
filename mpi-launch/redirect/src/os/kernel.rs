//! Linux's system calls, on each processor.

use core::arch::asm;

#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
pub enum Call {
    Read = 0,
    Write = 1,
    Close = 3,
    SendTo = 44,
    Execute = 59,
    ExitGroup = 231,
    OpenAt = 257,
    ReadLinkAt = 267,
}

#[cfg(target_arch = "aarch64")]
#[derive(Clone, Copy)]
pub enum Call {
    OpenAt = 56,
    Close = 57,
    Read = 63,
    Write = 64,
    ReadLinkAt = 78,
    ExitGroup = 94,
    SendTo = 206,
    Execute = 221,
}

impl Call {
    /// Any further arguments are zero. Gives nothing for an error.
    ///
    /// # Safety
    /// The arguments are valid for this call.
    pub unsafe fn with(self, [a, b, c, d]: [usize; 4]) -> Option<usize> {
        let result: isize;
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the caller vouches for the arguments, and the kernel changes only these registers.
        unsafe {
            asm!(
                "syscall", inlateout("rax") self as isize => result,
                in("rdi") a, in("rsi") b, in("rdx") c, in("r10") d, in("r8") 0_usize, in("r9") 0_usize,
                lateout("rcx") _, lateout("r11") _, options(nostack),
            );
        }
        #[cfg(target_arch = "aarch64")]
        // SAFETY: the caller vouches for the arguments, and the kernel changes only this register.
        unsafe {
            asm!(
                "svc 0", in("x8") self as usize, inlateout("x0") a => result,
                in("x1") b, in("x2") c, in("x3") d, in("x4") 0_usize, in("x5") 0_usize,
                options(nostack),
            );
        }
        result.try_into().ok()
    }
}
