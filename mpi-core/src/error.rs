//! The one error type of the library, and MPI's error classes.

use std::fmt::{self, Display};

use crate::Status;

/// The result of an MPI operation.
pub type Result<T> = std::result::Result<T, Error>;

macro_rules! error_classes {
    ($($class:ident $description:literal,)*) => {
        /// The error classes of MPI 5.0 and of ULFM. Each C ABI numbers them in its own way.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum ErrorClass {
            $(#[doc = $description] $class,)*
        }

        impl ErrorClass {
            /// Every class, in the order of declaration.
            pub const ALL: &[Self] = &[$(Self::$class),*];

            /// What the class means, in a few words.
            pub const fn description(self) -> &'static str {
                match self {
                    $(Self::$class => $description,)*
                }
            }
        }
    };
}

error_classes! {
    Buffer "invalid buffer",
    Count "invalid count",
    Type "invalid datatype",
    Tag "invalid tag",
    Comm "invalid communicator",
    Rank "invalid rank",
    Request "invalid request",
    Root "invalid root",
    Group "invalid group",
    Op "invalid reduction operation",
    Topology "invalid topology",
    Dims "invalid dimensions",
    Arg "invalid argument",
    Unknown "unknown error",
    Truncate "message truncated",
    Other "error of no other class",
    Intern "internal error in the MPI library",
    Pending "the request is still pending",
    InStatus "the error codes are in the statuses",
    Access "permission denied",
    Amode "invalid file access mode",
    Assert "invalid assertion",
    BadFile "invalid file name",
    Base "invalid base address",
    Conversion "a data conversion function failed",
    Disp "invalid displacement",
    DupDatarep "the data representation is already defined",
    FileExists "the file exists",
    FileInUse "the file is in use",
    File "invalid file handle",
    InfoKey "invalid info key",
    InfoNokey "the info key is not defined",
    InfoValue "invalid info value",
    Info "invalid info object",
    Io "input or output failed",
    Keyval "invalid attribute key",
    Locktype "invalid lock type",
    Name "the service name is not published",
    NoMem "out of memory",
    NotSame "the processes disagree on a collective call",
    NoSpace "no space left",
    NoSuchFile "no such file",
    Port "invalid port name",
    Quota "quota exceeded",
    ReadOnly "read-only file or file system",
    RmaAttach "the memory cannot be attached to the window",
    RmaConflict "conflicting accesses to a window",
    RmaRange "the target memory is outside the window",
    RmaShared "the memory cannot be shared",
    RmaSync "one-sided calls are wrongly synchronized",
    Service "invalid service name",
    Size "invalid size",
    Spawn "the processes could not be spawned",
    UnsupportedDatarep "unsupported data representation",
    UnsupportedOperation "unsupported operation",
    Win "invalid window",
    RmaFlavor "the window has the wrong flavor",
    ProcAborted "a peer process has aborted",
    ValueTooLarge "the value is too large to store",
    Session "invalid session",
    Errhandler "invalid error handler",
    Abi "the ABI setting is invalid",
    ProcFailed "a process has died",
    ProcFailedPending "a process that might have matched the receive has died",
    Revoked "the communicator has been revoked",
}

/// A failed operation: its class and its cause. One pointer wide, so that a `Result<()>`
/// is returned in a register.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    class: ErrorClass,
    message: String,
    context: Option<u64>,
    code: Option<i32>,
    status: Option<Status>,
    message_len: Option<usize>,
}

/// An error of no particular class.
pub(crate) fn other(cause: impl Display) -> Error {
    Error::new(ErrorClass::Other, cause)
}

impl Error {
    /// An error whose message states the cause, in lower case and with no full stop.
    /// Whoever reports it adds the rank, the host and the call.
    #[cold]
    #[inline(never)]
    pub fn new(class: ErrorClass, message: impl Display) -> Self {
        Self(Box::new(Details {
            class,
            message: message.to_string(),
            context: None,
            code: None,
            status: None,
            message_len: None,
        }))
    }

    /// The error's class.
    pub fn class(&self) -> ErrorClass {
        self.0.class
    }

    /// Whether it comes of a process's death, or of a revocation.
    pub fn is_loss(&self) -> bool {
        matches!(self.class(), ErrorClass::ProcFailed | ErrorClass::Revoked)
    }

    /// For a step that is as good as done if the others are lost.
    pub(crate) fn unless_loss(self) -> Result<()> {
        if self.is_loss() { Ok(()) } else { Err(self) }
    }

    /// Names the communicator, by its context, whose error handler applies.
    #[cold]
    #[must_use]
    pub fn on_context(mut self, context: u64) -> Self {
        self.0.context = Some(context);
        self
    }

    /// The context given to [`on_context`](Self::on_context).
    pub fn context(&self) -> Option<u64> {
        self.0.context
    }

    /// Records the code that one of the program's callbacks returned, to be handed back unchanged.
    #[cold]
    #[must_use]
    pub fn with_code(mut self, code: i32) -> Self {
        self.0.code = Some(code);
        self
    }

    /// The code given to [`with_code`](Self::with_code).
    pub fn code(&self) -> Option<i32> {
        self.0.code
    }

    /// Records what the operation received before it failed.
    #[must_use]
    pub fn with_status(mut self, status: Status) -> Self {
        self.0.status = Some(status);
        self
    }

    pub(crate) fn with_message_len(mut self, len: usize) -> Self {
        self.0.message_len = Some(len);
        self
    }

    /// The whole length of a message that was truncated.
    pub(crate) fn message_len(&self) -> Option<usize> {
        self.0.message_len
    }

    /// What a receive got although it failed.
    pub fn status(&self) -> Option<Status> {
        self.0.status
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

const _: () = assert!(size_of::<Result<()>>() == size_of::<usize>());
