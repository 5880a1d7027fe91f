// Every macro that kernels and top functions use, with its default. A platform header defines those that its tool
// needs otherwise, and then includes this one.
//
// Each platform also supplies, in the namespace:
//   fixed, ufixed, integer, uinteger, float32   number types
//   code(x), make<T>(code)                      a number's bits as a C integer, and back
//   wide, low_bits(wide)                        a 128-bit integer for intermediate results
//   in_ultra_ram<T, PACKING>                    an element of a RAM that is bound to UltraRAM: see blocks/storage.h
//   stream<BEAT>                                with read(), read_nb(beat) and write(beat)
//   arrived(stream)                             false if a read would have to wait, where a kernel must not
//   count_pin, show(pin, count)                 an output of 16 bits that holds the last count it was shown
//   is_endless, frames_in_run()                 whether a kernel's loop never ends, or else after how many frames
//   note_saturation(happened)                   may count, and changes no value
//
// project.h defines NNET_BEGIN and NNET_END, around the library's namespace, and says what the design is like:
// NNET_FREE_RUNNING, NNET_HAS_LOOPS and NNET_USES_MEMORY.
#ifndef NNET_PLATFORMS_MACROS_H
#define NNET_PLATFORMS_MACROS_H

// ---- Functions

#ifndef NNET_INLINE // of all that a kernel calls
#define NNET_INLINE inline
#endif
#ifndef NNET_KERNEL // of a kernel, which is a process of its own
#define NNET_KERNEL
#endif

#ifndef NNET_STRAIGHT // of thousands of lines with no loop and no call: a graph of adders
#define NNET_STRAIGHT NNET_INLINE
#endif

// ---- Arithmetic

#ifndef NNET_DSP_PRODUCT // declares `name` as a product that is built of DSP blocks
#define NNET_DSP_PRODUCT(T, name, a, b) const T name = (a) * (b);
#endif
#ifndef NNET_LUT_PRODUCT // or of logic
#define NNET_LUT_PRODUCT(T, name, a, b) const T name = (a) * (b);
#endif
#ifndef NNET_UNSIGNED // declares a `value_t` that needs no sign, and only that many bits
#define NNET_UNSIGNED(bits, name, x) const value_t name = (x) & value_t((1ULL << (bits)) - 1);
#endif
#ifndef NNET_WITHIN // x itself, which is known to lie in that range
#define NNET_WITHIN(x, low, high) x
#endif

// ---- Loops that are laid out side by side

#ifndef NNET_UNROLL
#define NNET_UNROLL(i, n) for (int i = 0; i < (n); i++)
#endif
#ifndef NNET_SELECT // the one trip whose counter equals `chosen`: a multiplexer
#define NNET_SELECT(i, n, chosen) NNET_UNROLL(i, n) if (i == (chosen))
#endif
#ifndef NNET_COPY // of neighbouring lanes, between two arrays
#define NNET_COPY(to, to_first, from, from_first, n) NNET_UNROLL(i, n) to[to_first + i] = from[from_first + i];
#endif

// ---- Storage

#ifndef NNET_REGISTERS // each element of this array is a register or a wire
#define NNET_REGISTERS(name)
#endif
#ifndef NNET_WIRES // declares such an array, which may be too large for a stack
#define NNET_WIRES(T, name, n) T name[n];
#endif
#ifndef NNET_ROM // a row of this table is one word
#define NNET_ROM(name)
#endif
#ifndef NNET_ROM_BANKS // each column of this table is read at a row of its own
#define NNET_ROM_BANKS(name)
#endif
// A kernel subscripts its RAMs itself, as ram[address][lane]: a declared dependence does not follow into a function.
#ifndef NNET_RAM // one RAM whose word is a whole beat
#define NNET_RAM(T, name, lanes, words) T name[words][lanes];
#endif
#ifndef NNET_BANKS // separate RAMs, each with its own address
#define NNET_BANKS(T, name, banks, words) NNET_RAM(T, name, banks, words)
#endif

// ---- A kernel's one clock, and how it is repeated

#ifndef NNET_STATE // what lasts from clock to clock
#define NNET_STATE(T, name) T name;
#endif
#ifndef NNET_KEPT // what also lasts from call to call: a number or `registers` of them, zero after a reset
#define NNET_KEPT(T, name) static thread_local T name;
#endif
// A RAM that the host loads, and what is known of its contents. Unless both last from call to call, each call loads it.
#ifndef NNET_LOADED_BANKS
#define NNET_LOADED_BANKS(T, name, banks, words) NNET_BANKS(T, name, banks, words)
#define NNET_LOADED_STATE(T, name) NNET_STATE(T, name)
#endif
#ifndef NNET_EACH_CLOCK
#define NNET_EACH_CLOCK(condition) while (condition)
#endif
#ifndef NNET_PIPELINE // the first line of that loop
#define NNET_PIPELINE
#endif
#ifndef NNET_WORKS // in a clock of a kernel that polls, which is then not idle even if no beat moves
#define NNET_WORKS
#endif
// The fewest clocks between two accesses to a word of a RAM. Some tools are told before the loop, and others in it.
#ifndef NNET_DISTANCE_BEFORE
#define NNET_DISTANCE_BEFORE(ram, clocks)
#endif
#ifndef NNET_DISTANCE
#define NNET_DISTANCE(ram, clocks)
#endif

// ---- Around the kernels of a top function whose streams form loops. Only C simulation needs them: see sim/turns.h.

#ifndef NNET_BEGIN_TURNS
#define NNET_BEGIN_TURNS(most_rounds)
#define NNET_END_TURNS
#endif

// ---- External memory behind pointers (pointers.h)

#ifndef NNET_EACH_COMMAND // a loop like a kernel's, which is not pipelined
#define NNET_EACH_COMMAND(condition) NNET_EACH_CLOCK(condition)
#endif
#ifndef NNET_PIPELINE_BURST // the first line of a loop over a burst's words
#define NNET_PIPELINE_BURST
#endif
#ifndef NNET_FENCE // no access to memory moves across it
#define NNET_FENCE
#endif
#ifndef NNET_TAKE // a read that waits for its beat
#define NNET_TAKE(in) in.read()
#endif
#ifndef NNET_CAN_TAKE // false only in a simulator that cannot wait for these beats
#define NNET_CAN_TAKE(in, beats) true
#endif
#ifndef NNET_HAS_ROOM // false only in a simulator whose streams have no end, and hold a beat
#define NNET_HAS_ROOM(out) true
#endif
#ifndef NNET_ALLOCATE_SHARED // a testbench's memory
#define NNET_ALLOCATE_SHARED(bytes) static_cast<unsigned char *>(malloc(bytes))
#define NNET_FREE_SHARED(bytes) free(bytes)
#endif

// ---- Delay lines (blocks/delay.h), on every platform

#define NNET_LINE_RAM(LINE, ram) NNET_RAM(typename LINE::stored_t, ram, nnet::at_least_one(LINE::ram_lanes), LINE::ram_words)
// Reads what was written one round ago into the first lanes of `beat`.
#define NNET_LINE_READ(line, ram, beat)                                                            \
    {                                                                                              \
        NNET_UNROLL(lane, line.ram_lanes) beat[lane] = ram[line.slot.value][lane];                 \
        line.read(beat);                                                                           \
    }
// Writes the lanes of `beat` that start at `first`. Every slot of a round must be written.
#define NNET_LINE_WRITE(line, ram, beat, first)                                                    \
    {                                                                                              \
        NNET_UNROLL(lane, line.ram_lanes) ram[line.slot.value][lane] = beat[(first) + lane];       \
        line.write(beat, first);                                                                   \
    }
// Goes round several times with the same beats: keeps `beat` in the first round, and gives it back in the others.
// A shift register has to take back what it gives.
#define NNET_LINE_REPLAY(line, ram, beat, replays)                                                 \
    {                                                                                              \
        if (replays) NNET_LINE_READ(line, ram, beat)                                               \
        if (!(replays) || !line.in_ram) NNET_LINE_WRITE(line, ram, beat, 0)                        \
    }

// ---- Tables that the host loads (blocks/loaded.h), on every platform

#define NNET_TABLE_RAM(TABLE, ram) NNET_LOADED_BANKS(typename TABLE::data_t, ram, TABLE::lanes, TABLE::ram_words)
// The first thing in each clock. It ends the clock, unless a row may be read.
#define NNET_TABLE_OBEY(table, ram, commands)                                                      \
    {                                                                                              \
        int kind = nnet::START_WITH_INITIAL;                                                       \
        if (table.takes_command()) {                                                               \
            if (!nnet::arrived(commands)) continue;                                                \
            const unsigned long long command = nnet::code(commands.read()[0]);                     \
            kind = int(command >> 32) & 3;                                                         \
            NNET_UNROLL(lane, table.lanes) {                                                       \
                if (table.fills(kind, lane)) ram[table.load_address()][lane] = table.element(unsigned(command), lane); \
            }                                                                                      \
            table.obey(kind);                                                                      \
        }                                                                                          \
        table.tick(kind == nnet::LOAD_WORD);                                                       \
        if (!table.may_read()) continue;                                                           \
    }
#define NNET_TABLE_READ(table, ram, beat)                                                          \
    {                                                                                              \
        if (table.reads_ram()) {                                                                   \
            NNET_UNROLL(lane, table.lanes) beat[lane] = ram[table.address()][lane];                \
        } else {                                                                                   \
            NNET_UNROLL(lane, table.lanes) beat[lane] = table.initial(lane);                       \
        }                                                                                          \
        table.advance();                                                                           \
    }

// ---- Top functions that take streams or arrays: AMD's

#ifndef NNET_HLS // one of AMD's pragmas, which only synthesis sees
#define NNET_HLS(text)
#endif
#ifndef NNET_STREAM_PORT
#define NNET_STREAM_PORT(name)
#endif
#ifndef NNET_PIN_PORT // of a count_pin
#define NNET_PIN_PORT(name)
#endif
#ifndef NNET_POLLED_PORT // gives the input a second name, under which a kernel may ask whether a beat is there
#define NNET_POLLED_PORT(T, name, port, beats) nnet::stream<T> &name = port;
#endif
#ifndef NNET_FIFO
#define NNET_FIFO(T, name, depth) nnet::stream<T> name(#name);
#endif
#ifndef NNET_ULTRA_FIFO // binds that FIFO to UltraRAM
#define NNET_ULTRA_FIFO(name)
#endif
#ifndef NNET_HOST_STREAM // the testbench's end of a port
#define NNET_HOST_STREAM(T, name, label) nnet::stream<T> name(label);
#endif

// ---- Top functions whose channels are types: oneAPI's. NNET_PIPE(T, name, depth) declares the type name_pipe.

#ifndef NNET_HOST_PIPE // a port, which may have to hold that many beats
#define NNET_HOST_PIPE(T, name, beats) NNET_PIPE(T, name, 0)
#endif
#ifndef NNET_PIN_PIPE // the same for a count_pin
#define NNET_PIN_PIPE(name) NNET_PIPE(nnet::uinteger<16>, name, 0)
#endif
#ifndef NNET_KERNEL_ENTRY // declares the top kernel's operator(), with the properties of its interface
#define NNET_KERNEL_ENTRY void operator()() const;
#endif
#ifndef NNET_REGISTER_KERNEL_ENTRY // the same for a kernel whose arguments and start are registers
#define NNET_REGISTER_KERNEL_ENTRY NNET_KERNEL_ENTRY
#endif
#ifndef NNET_MEMORY_ARGUMENT // a pointer of the top kernel, on a bus of that many bits
#define NNET_MEMORY_ARGUMENT(POINTER, name, bits) POINTER name;
#endif
#ifndef NNET_TASK // of the function that runs one kernel
#define NNET_TASK
#endif
#ifndef NNET_ON_STOP // what a free-running design does when it is told to stop
#define NNET_ON_STOP(...)
#endif

#endif
