-- A cuwhy trace: one process. Times are nanoseconds since meta.origin_ns, and what is unknown is
-- NULL. Ids count up from 1. Whatever repeats (stacks, shapes, access sets) is stored once, which
-- keeps the two logs narrow; the views at the end undo that for plain SQL.

-- Facts about the run, by key:
--   producer       'cuwhy VERSION'
--   source         'cuwhy', or the tool that an imported trace came from
--   imported_from  the path of that tool's file
--   pid, parent_pid, host, program
--   origin_ns      time zero, in CLOCK_REALTIME nanoseconds
--   state          'recording'; 'closed' after exit or _exit; 'died' if the process ended otherwise
--   end_ns         when the writer last knew the process to be alive
--   cupti          'active', 'off', 'missing', 'taken' or 'failed'
--   cupti_detail   the path of the CUPTI in use, or why there is none
--   cupti_version, driver_version
--   unwinder       what took the call stacks: 'libunwind', or the slower 'glibc'
--   python         the interpreter's version; python_frames is 'on', or 'off: REASON'
--   samples        'on', or 'off: REASON'; native_samples is the same for running native code
--   managed_records  'on', or 'off: REASON': whether faults of managed memory were recorded
--   managed_records_since  from when: 'injection', the first 'context' or managed 'allocation'
--   watch_host     'uploads' (fingerprints alone), 'on', 'off', or 'off: REASON' if it gave up
--   unwatched_*    at least this many copies were not watched, or not throughout, for that reason
--   cpus           how many processors the process could use when CUDA started
--   gpu_clock      'monotonic-raw' where GPU times were converted from that clock, as on WSL
--   malloc_kernel  a kernel that was given memory from malloc, on a GPU that can use it
--   host_function_call  the call whose host function was running when the trace ended, if any;
--                  host_function_since_ns is when that began
--   collectives    'on', or 'off: REASON'; absent if NCCL showed no collective
--   rank           from MPI, torchrun or Slurm
--   dropped_calls, dropped_gpu_records
CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;

-- CUDA's own settings (CUDA_*) as of its initialisation.
CREATE TABLE environment (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- The names of the numbers in the tables below; domain is 'operation' or 'memory'.
CREATE TABLE names (
    domain TEXT NOT NULL, code INTEGER NOT NULL, name TEXT NOT NULL, PRIMARY KEY (domain, code)
) WITHOUT ROWID;

CREATE TABLE devices (
    id INTEGER PRIMARY KEY,             -- CUDA's ordinal, from 0
    name TEXT,
    uuid TEXT,
    compute_major INTEGER,
    compute_minor INTEGER,
    sm_count INTEGER,
    threads_per_sm INTEGER,
    blocks_per_sm INTEGER,
    registers_per_sm INTEGER,
    shared_bytes_per_sm INTEGER,
    reserved_shared_bytes INTEGER,      -- taken by the driver from each block
    copy_engines INTEGER,
    link_bytes_per_s INTEGER            -- the host link's negotiated speed, one way
);

CREATE TABLE contexts (id INTEGER PRIMARY KEY, device INTEGER);

CREATE TABLE threads (id INTEGER PRIMARY KEY, tid INTEGER, name TEXT);

CREATE TABLE apis (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,                 -- as the user wrote it: no _v2, no _ptsz
    kind TEXT NOT NULL
);

-- One row per lifetime: a reused handle is a new stream, event or allocation. What a graph
-- allocates at each launch is one. Beside its mappings, a reserved range has a row of its own, which
-- accesses name.
CREATE TABLE streams (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,                 -- legacy, per-thread, blocking, non-blocking or unknown
    priority INTEGER,                   -- lower runs first
    context INTEGER,
    handle INTEGER,
    cupti_id INTEGER,                   -- the number that NVIDIA's profilers show
    created_by INTEGER,                 -- a call
    destroyed_by INTEGER
);

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    handle INTEGER,
    flags INTEGER,                      -- cudaEvent* creation flags
    created_by INTEGER
);

CREATE TABLE allocations (
    id INTEGER PRIMARY KEY,
    memory INTEGER NOT NULL,            -- names, 'memory'
    address INTEGER,
    bytes INTEGER,
    created_by INTEGER,                 -- NULL for one only seen in use, such as a __device__ symbol
    freed_by INTEGER
);

CREATE TABLE modules (id INTEGER PRIMARY KEY, path TEXT NOT NULL, build_id TEXT);

-- An address with inlined code has one frame per level.
CREATE TABLE frames (
    id INTEGER PRIMARY KEY,
    language TEXT NOT NULL,             -- native or python
    module INTEGER,
    offset INTEGER,                     -- of the return address, from the module's load address
    function TEXT,                      -- demangled
    file TEXT,
    line INTEGER
);

-- A tree: a stack's id is that of its innermost node, and caller < id.
CREATE TABLE stacks (id INTEGER PRIMARY KEY, caller INTEGER, frame INTEGER NOT NULL);

-- Kernels, one row per name.
CREATE TABLE functions (
    id INTEGER PRIMARY KEY,
    name TEXT,                          -- demangled, with parameter types
    symbol TEXT,
    device_runtime INTEGER              -- 1 calls the device runtime, 2 can also launch kernels
);

-- What a kernel's code does with its pointers, where that could be read. Traces of cuwhy 0.1.0 lack
-- this table. There is a letter for each 8 bytes of a parameter, and a comma between parameters:
--   r  only reads      u  reads, and may write    w  writes    m  reads and writes
--   a  only atomics    t  atomics whose results it uses        f  volatile loads or stores
--   -  nothing         ?  unknown
-- A capital says that an offset from another parameter or from memory is added to the pointer.
CREATE TABLE parameter_uses (function INTEGER PRIMARY KEY, uses TEXT NOT NULL);

CREATE TABLE shapes (
    id INTEGER PRIMARY KEY,
    function INTEGER,
    grid_x INTEGER, grid_y INTEGER, grid_z INTEGER,
    block_x INTEGER, block_y INTEGER, block_z INTEGER,
    registers INTEGER,                  -- per thread
    shared_bytes INTEGER,               -- per block, static and dynamic
    local_bytes INTEGER                 -- per thread
);

-- The memory that a call names. Calls that name the same memory share an access_set.
CREATE TABLE accesses (
    access_set INTEGER NOT NULL,
    position INTEGER NOT NULL,          -- from 0; a copy lists each source before its destination
    mode TEXT NOT NULL,                 -- read, write, or argument: a pointer given to a kernel
    memory INTEGER NOT NULL,            -- names, 'memory'
    allocation INTEGER,
    address INTEGER,
    bytes INTEGER,                      -- per row; NULL for an argument
    rows INTEGER,                       -- with pitch, for 2D and 3D ranges; else NULL
    pitch INTEGER,
    parameter INTEGER,                  -- an argument's kernel parameter, from 0
    parameter_offset INTEGER,           -- its byte offset inside that parameter
    PRIMARY KEY (access_set, position)
) WITHOUT ROWID;

-- One row per application call. Ids follow the order in which calls were entered.
CREATE TABLE call_log (
    id INTEGER PRIMARY KEY,
    thread INTEGER NOT NULL,
    api INTEGER NOT NULL,
    start_ns INTEGER NOT NULL,
    duration_ns INTEGER,                -- NULL: it had not returned
    tracer_ns INTEGER,                  -- the part of the duration spent in cuwhy's own code
    result INTEGER,
    flags INTEGER NOT NULL,             -- see the calls view
    context INTEGER,
    stream INTEGER,
    stack INTEGER,
    function INTEGER,
    access_set INTEGER,
    event INTEGER,
    value INTEGER                       -- bytes allocated, a limit's value, the call's own flags,
                                        -- or a second event; for another launch, a digest of the
                                        -- offsets to its pointers or, if its code adds none, of
                                        -- the bounds of its index
);

-- One row per kernel, copy, memset or host function that ran, in no particular order.
CREATE TABLE operation_log (
    id INTEGER PRIMARY KEY,
    call INTEGER,                       -- several rows for a graph launch or a batch
    kind INTEGER NOT NULL,              -- names, 'operation'
    stream INTEGER,
    start_ns INTEGER,                   -- NULL: CUPTI delivered no usable times
    duration_ns INTEGER,
    channel INTEGER,                    -- the hardware queue
    shape INTEGER,
    bytes INTEGER,
    source_memory INTEGER,              -- names, 'memory'
    destination_memory INTEGER,
    graph_node INTEGER
);

-- Time that the driver or CUPTI spent on something else than the call itself.
CREATE TABLE overheads (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,                 -- function-load, module-load, queue-full, jit, profiler, other
    call INTEGER,
    start_ns INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL
);

-- Instantiation clones a graph's nodes, and operations name the clones.
CREATE TABLE graph_nodes (
    id INTEGER PRIMARY KEY,             -- CUPTI's node id
    original INTEGER,                   -- the node that this one was cloned from
    call INTEGER                        -- the captured call that made it
);

CREATE TABLE graph_edges (
    target INTEGER NOT NULL,            -- runs after source
    source INTEGER NOT NULL,
    PRIMARY KEY (target, source)
) WITHOUT ROWID;

-- The times in which work was recorded, where that was not the whole run. Outside them only the
-- calls that create or end streams, events, allocations and graphs are kept.
CREATE TABLE windows (
    id INTEGER PRIMARY KEY,
    start_ns INTEGER NOT NULL,
    end_ns INTEGER,                     -- NULL: until the end of the trace
    ended_by TEXT                       -- duration, profiler-stop, max-size or other-profiler
);

-- NVTX ranges.
CREATE TABLE ranges (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    thread INTEGER,                     -- NULL for a start/end range, which belongs to no thread
    start_ns INTEGER NOT NULL,
    duration_ns INTEGER
);

-- Where a thread was at one moment of a pause between its CUDA calls. Traces of cuwhy 0.1.0 lack
-- this table and the next.
CREATE TABLE samples (
    id INTEGER PRIMARY KEY,
    thread INTEGER NOT NULL,
    time_ns INTEGER NOT NULL,
    stack INTEGER,
    blocked INTEGER                     -- 1: it was asleep, or waiting in a system call
);

-- Timed facts that are no CUDA call, in no particular order.
--   kind            subject   amount
--   clock-read      a tid                 the thread read a clock straight after a CUDA wait
--   thread-ran      a tid     ns          the time that it spent on a processor in this interval
--   thread-queued   a tid     ns          the time that it was ready, and had no processor
--   in-cuwhy        a tid     ns          the time that it spent in that code, by sampling
--   in-cupti, in-driver                   the same
--   gpu-faults      address   faults      a kernel waited for pages of managed memory
--   host-fault      address   faults      the host touched such a page while a GPU had it
--   migration-up    address   bytes       managed memory moved to a GPU
--   migration-down  address   bytes       and back
--   other-process   a pid     percent     it had a context on this process's GPU, and kept it that
--                                         busy (NULL: unknown)
CREATE TABLE observations (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    start_ns INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL,
    subject INTEGER,
    amount INTEGER
);

-- The host's accesses to memory that the GPU uses, whether too early or not. Older traces lack it.
--   changed         an upload's source differed from its fingerprint; the write came earlier
--   read, write     a touch of a copy's pinned memory, seen by page protection
--   managed-fault   a touch of managed memory; its stack is the one instruction
CREATE TABLE host_accesses (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    time_ns INTEGER NOT NULL,
    address INTEGER,
    copy_thread INTEGER,                -- with copy_start_ns, the copy's row in call_log
    copy_start_ns INTEGER,
    tid INTEGER,                        -- of the thread that touched it
    is_first INTEGER,                   -- 1: no earlier touch since the copy can have been missed
    stack INTEGER
);

-- The NCCL communicators that this process is a member of. Older traces lack this table and the
-- next.
CREATE TABLE communicators (
    id INTEGER PRIMARY KEY,
    hash INTEGER NOT NULL,              -- the same in all members
    size INTEGER,
    rank INTEGER                        -- of this member, from 0
);

-- One row per collective, send or receive that the program asked NCCL for, in that order.
CREATE TABLE collectives (
    id INTEGER PRIMARY KEY,
    communicator INTEGER NOT NULL,
    function TEXT NOT NULL,             -- NCCL's name without its prefix: AllReduce, Send, Recv
    sequence INTEGER,                   -- from 0, among the communicator's collectives, or among
                                        -- its sends to one peer, or its receives from one
    peer INTEGER,                       -- of a send or receive, as a rank in the communicator
    bytes INTEGER,
    time_ns INTEGER NOT NULL,           -- when it was asked for
    stack INTEGER,
    call INTEGER                        -- the launch that runs it; a group's rows share one
);

CREATE VIEW calls AS
SELECT c.id, t.tid, a.name AS api, a.kind, c.start_ns, c.start_ns + c.duration_ns AS end_ns,
       c.duration_ns, c.result, x.device, c.stream, s.kind AS stream_kind,
       s.priority AS stream_priority, c.event, f.name AS kernel, c.flags & 1 AS captured,
       CASE WHEN c.flags & 2 THEN 'blocking-copy'
            WHEN c.flags & 4 THEN 'pageable-copy'
            WHEN c.flags & 8 THEN 'default-stream'
            WHEN c.flags & 16 THEN 'implicit-sync' END AS hazard,
       c.stack
FROM call_log c JOIN apis a ON a.id = c.api
LEFT JOIN threads t ON t.id = c.thread LEFT JOIN contexts x ON x.id = c.context
LEFT JOIN streams s ON s.id = c.stream LEFT JOIN functions f ON f.id = c.function;

CREATE VIEW call_memory AS
SELECT c.id AS call, m.position, m.mode, n.name AS memory, m.allocation, m.address, m.bytes,
       m.rows, m.pitch, m.parameter, m.parameter_offset
FROM call_log c JOIN accesses m ON m.access_set = c.access_set
LEFT JOIN names n ON n.domain = 'memory' AND n.code = m.memory;

-- Depth 0 is the innermost frame.
CREATE VIEW stack_frames AS
WITH RECURSIVE walk(stack, depth, caller, frame) AS (
    SELECT id, 0, caller, frame FROM stacks WHERE id IN (SELECT stack FROM call_log
                                                       UNION SELECT stack FROM samples
                                                       UNION SELECT stack FROM host_accesses
                                                       UNION SELECT stack FROM collectives)
    UNION ALL
    SELECT walk.stack, depth + 1, s.caller, s.frame FROM walk JOIN stacks s ON s.id = walk.caller)
SELECT walk.stack, walk.depth, f.function, f.file, f.line, m.path AS module, f.offset, f.language
FROM walk JOIN frames f ON f.id = walk.frame LEFT JOIN modules m ON m.id = f.module;

CREATE VIEW operations AS
SELECT o.id, o.call, n.name AS kind, x.device, o.stream, o.start_ns,
       o.start_ns + o.duration_ns AS end_ns, o.duration_ns, o.channel, o.bytes, o.graph_node
FROM operation_log o JOIN names n ON n.domain = 'operation' AND n.code = o.kind
LEFT JOIN streams s ON s.id = o.stream LEFT JOIN contexts x ON x.id = s.context;

CREATE VIEW kernels AS
SELECT o.id, o.call, f.name, o.stream, o.start_ns, o.start_ns + o.duration_ns AS end_ns,
       o.duration_ns, o.channel, h.grid_x, h.grid_y, h.grid_z, h.block_x, h.block_y, h.block_z,
       h.registers, h.shared_bytes, h.local_bytes, o.graph_node
FROM operation_log o LEFT JOIN shapes h ON h.id = o.shape
LEFT JOIN functions f ON f.id = h.function WHERE o.kind = 0;

-- Copies that a device takes part in. Those from host to host are in operations alone.
CREATE VIEW copies AS
SELECT o.id, o.call, n.name AS direction, o.stream, o.start_ns,
       o.start_ns + o.duration_ns AS end_ns, o.duration_ns, o.channel, o.bytes,
       s.name AS source_memory, d.name AS destination_memory, o.graph_node
FROM operation_log o JOIN names n ON n.domain = 'operation' AND n.code = o.kind
LEFT JOIN names s ON s.domain = 'memory' AND s.code = o.source_memory
LEFT JOIN names d ON d.domain = 'memory' AND d.code = o.destination_memory
WHERE o.kind BETWEEN 1 AND 4;
