// Integer constants: `NAME = value in MPICH's ABI, value in the standard ABI`.

groups! {
    // Versions.
    [c_int] {
        MPI_VERSION = 5, 5;
        MPI_SUBVERSION = 0, 0;
        MPI_ABI_VERSION = ABSENT, 1;
        MPI_ABI_SUBVERSION = ABSENT, 0;
    }

    // Wildcards and sentinels.
    [c_int] {
        MPI_ANY_SOURCE = -2, -1;
        MPI_ANY_TAG = -1, -2;
        MPI_PROC_NULL = -1, -3;
        MPI_ROOT = -3, -4;
        MPI_UNDEFINED = -32766, -32766;
    }

    // Sizes.
    [c_int] {
        MPI_MAX_DATAREP_STRING = 128, 128;
        MPI_MAX_ERROR_STRING = 512, 512;
        MPI_MAX_INFO_KEY = 255, 256;
        MPI_MAX_INFO_VAL = 1024, 1024;
        MPI_MAX_LIBRARY_VERSION_STRING = 8192, 8192;
        MPI_MAX_OBJECT_NAME = 128, 128;
        MPI_MAX_PORT_NAME = 256, 1024;
        MPI_MAX_PROCESSOR_NAME = 128, 256;
        MPI_MAX_PSET_NAME_LEN = 256, 1024;
        MPI_MAX_STRINGTAG_LEN = 256, 1024;
        MPI_BSEND_OVERHEAD = 96, 512;
    }

    // The layout of a Fortran status.
    [c_int] {
        MPI_F_STATUS_SIZE = 5, 8;
        MPI_F_SOURCE = 2, 0;
        MPI_F_TAG = 3, 1;
        MPI_F_ERROR = 4, 2;
    }

    // Thread levels.
    [c_int] {
        MPI_THREAD_SINGLE = 0, 0;
        MPI_THREAD_FUNNELED = 1, 1024;
        MPI_THREAD_SERIALIZED = 2, 2048;
        MPI_THREAD_MULTIPLE = 3, 4096;
    }

    // Attribute keys.
    [c_int] {
        MPI_KEYVAL_INVALID = 0x24000000, 0;
        MPI_TAG_UB = 0x64400001, 501;
        MPI_HOST = 0x64400003, 503;
        MPI_IO = 0x64400005, 502;
        MPI_WTIME_IS_GLOBAL = 0x64400007, 504;
        MPI_UNIVERSE_SIZE = 0x64400009, 507;
        MPI_LASTUSEDCODE = 0x6440000b, 506;
        MPI_APPNUM = 0x6440000d, 505;
        MPI_WIN_BASE = 0x66000001, 601;
        MPI_WIN_SIZE = 0x66000003, 603;
        MPI_WIN_DISP_UNIT = 0x66000005, 602;
        MPI_WIN_CREATE_FLAVOR = 0x66000007, 604;
        MPI_WIN_MODEL = 0x66000009, 605;
    }

    // Groups, communicators and topologies.
    [c_int] {
        MPI_IDENT = 0, 201;
        MPI_CONGRUENT = 1, 202;
        MPI_SIMILAR = 2, 203;
        MPI_UNEQUAL = 3, 204;
        MPI_CART = 2, 211;
        MPI_GRAPH = 1, 212;
        MPI_DIST_GRAPH = 3, 213;
        MPI_COMM_TYPE_SHARED = 1, 221;
        MPI_COMM_TYPE_HW_GUIDED = 2, 223;
        MPI_COMM_TYPE_HW_UNGUIDED = 3, 222;
        MPI_COMM_TYPE_RESOURCE_GUIDED = 4, 224;
    }

    // Datatype constructors.
    [c_int] {
        MPI_ORDER_C = 56, 12;
        MPI_ORDER_FORTRAN = 57, 15;
        MPI_DISTRIBUTE_BLOCK = 121, 17;
        MPI_DISTRIBUTE_CYCLIC = 122, 18;
        MPI_DISTRIBUTE_NONE = 123, 16;
        MPI_DISTRIBUTE_DFLT_DARG = -49767, 19;
        MPI_TYPECLASS_INTEGER = 2, 192;
        MPI_TYPECLASS_REAL = 1, 193;
        MPI_TYPECLASS_COMPLEX = 3, 194;
        MPIX_TYPECLASS_LOGICAL = ABSENT, 191;
        MPIX_GPU_SUPPORT_CUDA = 0, ABSENT;
        MPIX_GPU_SUPPORT_ZE = 1, ABSENT;
        MPIX_GPU_SUPPORT_HIP = 2, ABSENT;
        MPI_COMBINER_NAMED = 1, 101;
        MPI_COMBINER_DUP = 2, 102;
        MPI_COMBINER_CONTIGUOUS = 3, 103;
        MPI_COMBINER_VECTOR = 4, 104;
        MPI_COMBINER_HVECTOR = 6, 105;
        MPI_COMBINER_INDEXED = 7, 106;
        MPI_COMBINER_HINDEXED = 9, 107;
        MPI_COMBINER_INDEXED_BLOCK = 10, 108;
        MPI_COMBINER_HINDEXED_BLOCK = 19, 109;
        MPI_COMBINER_STRUCT = 12, 110;
        MPI_COMBINER_SUBARRAY = 13, 111;
        MPI_COMBINER_DARRAY = 14, 112;
        MPI_COMBINER_F90_REAL = 15, 113;
        MPI_COMBINER_F90_COMPLEX = 16, 114;
        MPI_COMBINER_F90_INTEGER = 17, 115;
        MPI_COMBINER_RESIZED = 18, 116;
        MPI_COMBINER_VALUE_INDEX = 20, 117;
        MPI_COMBINER_HVECTOR_INTEGER = 5, ABSENT;
        MPI_COMBINER_HINDEXED_INTEGER = 8, ABSENT;
        MPI_COMBINER_STRUCT_INTEGER = 11, ABSENT;
    }

    // Windows.
    [c_int] {
        MPI_LOCK_EXCLUSIVE = 234, 301;
        MPI_LOCK_SHARED = 235, 302;
        MPI_WIN_FLAVOR_CREATE = 1, 311;
        MPI_WIN_FLAVOR_ALLOCATE = 2, 312;
        MPI_WIN_FLAVOR_DYNAMIC = 3, 313;
        MPI_WIN_FLAVOR_SHARED = 4, 314;
        MPI_WIN_SEPARATE = 1, 322;
        MPI_WIN_UNIFIED = 2, 321;
        MPI_MODE_NOCHECK = 1024, 1024;
        MPI_MODE_NOSTORE = 2048, 8192;
        MPI_MODE_NOPUT = 4096, 4096;
        MPI_MODE_NOPRECEDE = 8192, 2048;
        MPI_MODE_NOSUCCEED = 16384, 16384;
    }

    // Files.
    [c_int] {
        MPI_MODE_CREATE = 1, 2;
        MPI_MODE_RDONLY = 2, 16;
        MPI_MODE_WRONLY = 4, 256;
        MPI_MODE_RDWR = 8, 32;
        MPI_MODE_DELETE_ON_CLOSE = 16, 4;
        MPI_MODE_UNIQUE_OPEN = 32, 128;
        MPI_MODE_EXCL = 64, 8;
        MPI_MODE_APPEND = 128, 1;
        MPI_MODE_SEQUENTIAL = 256, 64;
        MPI_SEEK_SET = 600, 403;
        MPI_SEEK_CUR = 602, 401;
        MPI_SEEK_END = 604, 402;
    }

    [MPI_Offset] {
        MPI_DISPLACEMENT_CURRENT = -54278278, -1;
    }

    // Error classes.
    [c_int] {
        MPI_SUCCESS = 0, 0;
        MPI_ERR_LASTCODE = 0x3fffffff, 16383;
    }

    [c_int, ERROR_CLASSES: ErrorClass] {
        MPI_ERR_BUFFER as Buffer = 1, 1;
        MPI_ERR_COUNT as Count = 2, 2;
        MPI_ERR_TYPE as Type = 3, 3;
        MPI_ERR_TAG as Tag = 4, 4;
        MPI_ERR_COMM as Comm = 5, 5;
        MPI_ERR_RANK as Rank = 6, 6;
        MPI_ERR_REQUEST as Request = 19, 7;
        MPI_ERR_ROOT as Root = 7, 8;
        MPI_ERR_GROUP as Group = 8, 9;
        MPI_ERR_OP as Op = 9, 10;
        MPI_ERR_TOPOLOGY as Topology = 10, 11;
        MPI_ERR_DIMS as Dims = 11, 12;
        MPI_ERR_ARG as Arg = 12, 13;
        MPI_ERR_UNKNOWN as Unknown = 13, 14;
        MPI_ERR_TRUNCATE as Truncate = 14, 15;
        MPI_ERR_OTHER as Other = 15, 16;
        MPI_ERR_INTERN as Intern = 16, 17;
        MPI_ERR_PENDING as Pending = 18, 18;
        MPI_ERR_IN_STATUS as InStatus = 17, 19;
        MPI_ERR_ACCESS as Access = 20, 20;
        MPI_ERR_AMODE as Amode = 21, 21;
        MPI_ERR_ASSERT as Assert = 53, 22;
        MPI_ERR_BAD_FILE as BadFile = 22, 23;
        MPI_ERR_BASE as Base = 46, 24;
        MPI_ERR_CONVERSION as Conversion = 23, 25;
        MPI_ERR_DISP as Disp = 52, 26;
        MPI_ERR_DUP_DATAREP as DupDatarep = 24, 27;
        MPI_ERR_FILE_EXISTS as FileExists = 25, 28;
        MPI_ERR_FILE_IN_USE as FileInUse = 26, 29;
        MPI_ERR_FILE as File = 27, 30;
        MPI_ERR_INFO_KEY as InfoKey = 29, 31;
        MPI_ERR_INFO_NOKEY as InfoNokey = 31, 32;
        MPI_ERR_INFO_VALUE as InfoValue = 30, 33;
        MPI_ERR_INFO as Info = 28, 34;
        MPI_ERR_IO as Io = 32, 35;
        MPI_ERR_KEYVAL as Keyval = 48, 36;
        MPI_ERR_LOCKTYPE as Locktype = 47, 37;
        MPI_ERR_NAME as Name = 33, 38;
        MPI_ERR_NO_MEM as NoMem = 34, 39;
        MPI_ERR_NOT_SAME as NotSame = 35, 40;
        MPI_ERR_NO_SPACE as NoSpace = 36, 41;
        MPI_ERR_NO_SUCH_FILE as NoSuchFile = 37, 42;
        MPI_ERR_PORT as Port = 38, 43;
        MPI_ERR_QUOTA as Quota = 39, 44;
        MPI_ERR_READ_ONLY as ReadOnly = 40, 45;
        MPI_ERR_RMA_ATTACH as RmaAttach = 56, 46;
        MPI_ERR_RMA_CONFLICT as RmaConflict = 49, 47;
        MPI_ERR_RMA_RANGE as RmaRange = 55, 48;
        MPI_ERR_RMA_SHARED as RmaShared = 57, 49;
        MPI_ERR_RMA_SYNC as RmaSync = 50, 50;
        MPI_ERR_SERVICE as Service = 41, 51;
        MPI_ERR_SIZE as Size = 51, 52;
        MPI_ERR_SPAWN as Spawn = 42, 53;
        MPI_ERR_UNSUPPORTED_DATAREP as UnsupportedDatarep = 43, 54;
        MPI_ERR_UNSUPPORTED_OPERATION as UnsupportedOperation = 44, 55;
        MPI_ERR_WIN as Win = 45, 56;
        MPI_ERR_RMA_FLAVOR as RmaFlavor = 58, 57;
        MPI_ERR_PROC_ABORTED as ProcAborted = 76, 58;
        MPI_ERR_VALUE_TOO_LARGE as ValueTooLarge = 77, 59;
        MPI_ERR_SESSION as Session = 75, 60;
        MPI_ERR_ERRHANDLER as Errhandler = 80, 61;
        MPI_ERR_ABI as Abi = 81, 62;
        MPIX_ERR_PROC_FAILED as ProcFailed = 101, 101;
        MPIX_ERR_PROC_FAILED_PENDING as ProcFailedPending = 102, 102;
        MPIX_ERR_REVOKED as Revoked = 103, 103;
    }
}
