// Drives the clocked simulation (clocked.h): feeds the ports, calls the top function once a clock, and
// prints one record per line, which hlsgen reads.
#ifndef NNET_SIM_BENCH_H
#define NNET_SIM_BENCH_H

#include "bench_port.h"

NNET_BEGIN
namespace clocked {

enum activity { RUNS, STARVED, BLOCKED, ACTIVITIES };

// The clocks that one kernel spent in each activity: in all, and in each slice of the timeline.
struct history {
    enum { MOST_SLICES = 200 };
    long start, end, clocks[ACTIVITIES], timeline[MOST_SLICES][ACTIVITIES];

    void halve_timeline() {
        for (int s = 0; s < MOST_SLICES; s++)
            for (int a = 0; a < ACTIVITIES; a++)
                timeline[s][a] = 2 * s < MOST_SLICES ? timeline[2 * s][a] + timeline[2 * s + 1][a] : 0;
    }
};

class testbench {
  public:
    // Each gets the next of the files.
    void add_port(const port &added) { ports[port_count] = added, ports[port_count++].file = file_count++; }
    void add_array(unsigned char *bytes, long size, bool is_input) { arrays[array_count++] = {bytes, size, is_input, file_count++}; }

    // A FIFO learns its kernels when they first touch it. A deadlock can come sooner, so they are also told here.
    void add_fifo(const char *name, int writer, int reader) {
        const fifo added = {name, 0, 0, 0, 0, 0, 0, 0, writer, reader, 0, 0};
        planned[planned_count++] = added;
    }

    // Reads "0 frames slices seed". With a seed, each port stalls in a third of the clocks.
    // `paths` is null, or has a file of codes for each port.
    int run(void (&top)(), char **paths) {
        if (scanf("%*d %ld %*d %llu", &frames, &seed) != 2) return 1;
        for (int p = 0; p < port_count; p++) ports[p].open(paths ? paths[ports[p].file] : 0, frames);
        for (int a = 0; a < array_count && paths; a++)
            if (arrays[a].is_input) arrays[a].move(paths[arrays[a].file]);
        slice = 1, first_input = -1;
        for (long idle = 0; !is_complete() && !now.violated; now.clock++) {
            offer_beats();
            now.current = HOST;
            top();
            now.current = HOST;
            const bool collected = collect_beats();
            idle = record_activity() || collected ? 0 : idle + 1;
            if (idle == LONGEST_PAUSE) idle = 0, break_deadlock();
        }
        if (!now.violated && !free_running) check_all_is_read();
        if (deadlocked) print_depths_needed();
        if (!deadlocked && !now.violated) print_figures();
        if (!deadlocked && !now.violated && paths) save_outputs(paths);
        return 0;
    }

  private:
    // No kernel waits this long for its own RAM, for memory or for its turn, and no port stalls this long by chance.
    enum { LONGEST_PAUSE = 80 + kernel_count };

    port ports[stream_count];
    history histories[kernel_count];
    long added_depth[stream_count];
    fifo planned[stream_count];
    array_in_memory arrays[stream_count];
    int port_count, array_count, file_count, planned_count;
    long frames, slice, first_input;
    unsigned long long seed;
    bool deadlocked;

    bool stalls() {
        if (!seed) return false;
        seed = (seed * 6364136223846793005ull + 1442695040888963407ull) | 1ull << 63;
        return (seed >> 33) % 3 == 0;
    }

    // A free-running design is fed without end, so that its last frames are measured in the steady state.
    void offer_beats() {
        for (port *p = ports; p < ports + port_count; p++) {
            fifo &f = *p->stream;
            const bool has_more = free_running || f.written < frames * p->frame_beats;
            if (p->is_input && f.written == f.read && has_more && !stalls()) p->send();
        }
    }

    bool collect_beats() {
        bool any = false;
        for (port *p = ports; p < ports + port_count; p++) {
            fifo &f = *p->stream;
            if (p->is_input && f.read && first_input < 0) first_input = now.clock;
            if (!p->is_input && f.written > f.read && !stalls()) any = true, p->receive();
            p->note_progress(frames);
        }
        return any;
    }

    void save_outputs(char **paths) const {
        for (int p = 0; p < port_count; p++)
            if (!ports[p].is_input) ports[p].save(paths[ports[p].file]);
        for (int a = 0; a < array_count; a++)
            if (!arrays[a].is_input) arrays[a].move(paths[arrays[a].file]);
        if (status::current().fault) violate(status::current().fault, "output");
    }

    bool is_complete() const {
        if (now.clock == 0) return false; // no kernel has shown itself
        for (const port *p = ports; p < ports + port_count; p++)
            if (!p->last_frame_end && (free_running || !p->is_input)) return false;
        for (int f = 0; f < now.fifo_count && !free_running; f++)
            if (now.fifos[f].reader != HOST && !has_finished(now.fifos[f].reader)) return false;
        return true;
    }

    static bool has_finished(int k) { return now.kernels[k].finished; }

    // Tells whether any kernel ran.
    bool record_activity() {
        if (now.clock / slice == history::MOST_SLICES) {
            for (int k = 0; k < now.kernels_seen; k++) histories[k].halve_timeline();
            slice *= 2;
        }
        const long at = now.clock / slice;
        bool any = false;
        for (int k = 0; k < now.kernels_seen; k++) {
            const kernel &self = now.kernels[k];
            history &own = histories[k];
            const bool runs = self.moved || !(self.overfull || self.awaited || self.polls);
            if (self.finished || (!runs && !own.clocks[RUNS])) continue;
            if (!own.clocks[RUNS]) own.start = now.clock;
            const activity doing = runs ? RUNS : self.overfull ? BLOCKED : STARVED;
            own.end = now.clock + 1, own.clocks[doing]++, own.timeline[at][doing]++;
            any |= runs;
        }
        return any;
    }

    // The kernel that another waits for, or the host.
    static int waits_for(int k) {
        const kernel &self = now.kernels[k];
        return self.overfull ? self.overfull->reader : self.awaited ? self.awaited->writer : HOST;
    }

    // Names the ring of kernels that wait for each other, and deepens a full FIFO on it to find a depth that works.
    void break_deadlock() {
        for (fifo *f = now.fifos; f < now.fifos + now.fifo_count && !deadlocked; f++)
            for (const fifo *known = planned; known < planned + planned_count; known++)
                if (!__builtin_strcmp(f->name, known->name)) f->writer = known->writer, f->reader = known->reader;
        for (int start = 0; start < now.kernels_seen; start++) {
            int k = start;
            for (int hops = 0; hops < now.kernels_seen && k != HOST; hops++) k = waits_for(k);
            if (k != HOST) return deepen_ring(k);
        }
        check_all_is_read();
        if (!now.violated) violate("the design stops before its output is complete", port_count ? ports[port_count - 1].stream->name : "memory");
    }

    void deepen_ring(int first) {
        fifo *full = 0;
        int k = first;
        do {
            const kernel &self = now.kernels[k];
            const fifo &cause = self.overfull ? *self.overfull : *self.awaited;
            if (!deadlocked) __builtin_printf("blocked %d %s %s\n", k, cause.name, self.overfull ? "full" : "empty");
            if (self.overfull && !full) full = self.overfull;
            k = waits_for(k);
        } while (k != first);
        deadlocked = true;
        full->depth++, added_depth[full - now.fifos]++;
    }

    void check_all_is_read() {
        for (const fifo *f = now.fifos; f < now.fifos + now.fifo_count; f++)
            if (f->written > f->read) return violate("stream not empty at the end", f->name);
    }

    void print_depths_needed() const {
        for (int f = 0; f < now.fifo_count; f++) {
            const fifo &each = now.fifos[f];
            __builtin_printf("needs %s %ld %ld\n", each.name, each.depth - added_depth[f], each.depth + (added_depth[f] > 0));
        }
    }

    void print_figures() const {
        long end = 0, first_frame_end = 0, second_half = 0;
        for (int k = 0; k < now.kernels_seen; k++) end = larger(end, histories[k].end);
        for (const port *p = ports; p < ports + port_count; p++) {
            if (!p->is_input) first_frame_end = larger(first_frame_end, p->first_frame_end);
            second_half = larger(second_half, p->last_frame_end - p->halfway);
        }
        for (int a = 0; a < array_count; a++)
            if (!arrays[a].is_input) first_frame_end = end;
        __builtin_printf("call %ld %ld %ld\n", end, first_frame_end - larger(first_input, 0), slice);
        __builtin_printf("steady %ld %ld\n", second_half, frames - frames / 2);
        for (const history *own = histories; own < histories + now.kernels_seen; own++) {
            __builtin_printf("kernel %ld %ld %ld %ld %ld", own->clocks[RUNS], own->clocks[STARVED], own->clocks[BLOCKED], own->start, own->end);
            for (long s = 0; s * slice < own->end; s++)
                for (int a = 0; a < ACTIVITIES; a++) __builtin_printf(" %ld", own->timeline[s][a]);
            __builtin_printf("\n");
        }
        for (const fifo *f = now.fifos; f < now.fifos + now.fifo_count; f++)
            __builtin_printf("fifo %s %ld %ld\n", f->name, f->depth, f->most_held < f->depth ? f->most_held : f->depth);
    }

    static long larger(long a, long b) { return a > b ? a : b; }
};

} // namespace clocked
NNET_END

#endif
