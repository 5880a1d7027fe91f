// Sends any beats into the inputs x and v of a project, and prints the beats of y and w, and the counts of bad frames.
// It reads the number of calls and of frames. For each input follow the number of its beats, and for each of those
// its bits, its two marks and its bytes. Then come the numbers of beats and of counts to wait for. It is
// compiled with the formats of the four ports as X_FORMAT and so on.
#include <cstdio>
#include <cstdlib>

#include "firmware/myproject.cpp"

static long long number() {
    long long value;
    if (scanf("%lld", &value) != 1) abort();
    return value;
}

// The clocked simulation counts from the kernel -1, and takes the host's moves for those of a kernel.
static void next_clock(int kernel = 0) {
#ifdef NNET_CLOCKED
    if (nnet::clocked::now.violated) abort();
    nnet::clocked::now.clock++, nnet::clocked::now.current = kernel;
#endif
}

template <class FORMAT, class PORT> void send(PORT &port) {
    for (long long left = number(); left > 0; left--) {
        const long long bits = number(), first = number(), last = number(), kept = number();
        typename FORMAT::beat_t beat = typename FORMAT::beat_t();
        for (int i = 0; i < FORMAT::lanes; i++) FORMAT::set(beat, i, bits >> i * FORMAT::lane_bits);
        FORMAT::mark(beat, first, last, kept);
        next_clock();
        port.write(beat);
    }
}

template <class FORMAT, class PORT> void receive(PORT &port) {
    for (long long left = number(); left > 0; left--) {
        next_clock();
        const typename FORMAT::beat_t beat = port.read();
        long long bits = 0;
        for (int i = 0; i < FORMAT::lanes; i++) bits |= FORMAT::get(beat, i) << i * FORMAT::lane_bits;
        printf("%lld ", bits);
    }
    printf("\n");
}

#ifdef NNET_PLATFORMS_ONEAPI_H
// It waits for each count, since the emulator crashes after a read that found nothing.
template <class PIN> int last_count() {
    int count = 0;
    for (long long left = number(); left > 0; left--) count = nnet::host_end<PIN>().read();
    return count;
}

int main() {
    const long long calls = number();
    number();
    nnet::host_end<x_pipe> x;
    nnet::host_end<v_pipe> v;
    nnet::host_end<y_pipe> y;
    nnet::host_end<w_pipe> w;
    send<X_FORMAT>(x), send<V_FORMAT>(v);
    for (int call = 0; call < calls; call++) nnet::launch(myproject_kernel{}), nnet::await();
    receive<Y_FORMAT>(y), receive<W_FORMAT>(w);
    printf("%d %d\n", last_count<x_bad_frames_pipe>(), last_count<v_bad_frames_pipe>());
}
#else
int main() {
    const long long calls = number(), frames = number();
    nnet::stream<x_beat> x("x");
    nnet::stream<v_beat> v("v");
    nnet::stream<y_beat> y("y");
    nnet::stream<w_beat> w("w");
    nnet::count_pin x_bad_frames = 0, v_bad_frames = 0;
#ifdef NNET_PORTABLE
    nnet::status::current().frames = frames;
#endif
#ifdef NNET_CLOCKED
    x.state.depth = v.state.depth = y.state.depth = w.state.depth = 1 << 20;
#endif
    send<X_FORMAT>(x), send<V_FORMAT>(v);
    for (int call = 0; call < calls; call++) next_clock(-1), myproject(x, v, y, w, x_bad_frames, v_bad_frames);
    receive<Y_FORMAT>(y), receive<W_FORMAT>(w);
    printf("%d %d\n", int(x_bad_frames), int(v_bad_frames));
}
#endif
