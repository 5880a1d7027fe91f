// A RAM of the clocked simulation that tests the rules on which a pipeline at II=1 relies.
#ifndef NNET_SIM_CHECKED_RAM_H
#define NNET_SIM_CHECKED_RAM_H

NNET_BEGIN

// When each bank and word was last used, as the kernel's count of iterations.
class ram_rules {
  public:
    ram_rules(const char *name, long banks, long words)
        : distance(1), name(name), banks(banks), words(words), stamps(2 * banks * (words + 1)) {
        __builtin_memset(stamps.data, 0, sizeof(long) * 2 * banks * (words + 1));
    }

    void declare_distance(int clocks) { distance = clocks; }

    // The place of the element, or 0 for one outside the RAM.
    NNET_KERNEL long access(long bank, long address, bool writing) {
        if (bank < 0 || bank >= banks || address < 0 || address >= words) return violate("access outside a RAM"), 0;
        const long iteration = clocked::now.kernels[clocked::now.current].iterations, place = address * banks + bank;
        long *const port = stamps.data + 2 * (words * banks + bank), *const word = stamps.data + 2 * place;
        const long read = word[0], written = word[1];
        if (port[writing] == iteration)
            violate(writing ? "two writes to a RAM bank in one iteration" : "two reads of a RAM bank in one iteration");
        if (!writing && !written) violate("read of a RAM word never written");
        if (too_near(written, iteration) || (writing && too_near(read, iteration)))
            violate("dependence nearer than the declared distance");
        port[writing] = word[writing] = iteration;
        return place;
    }

  private:
    bool too_near(long then, long iteration) const { return then && then != iteration && iteration - then < distance; }
    void violate(const char *rule) const { clocked::violate(rule, name); }

    int distance;
    const char *name;
    const long banks, words;
    block<long> stamps;
};

template <class T, int BANKS, int WORDS> struct memory : ram_rules {
    struct cell {
        memory &ram;
        int address, bank;

        operator T() const { return ram.values.data[ram.access(bank, address, false)]; }
        void operator=(const T &x) const { ram.values.data[ram.access(bank, address, true)] = x; }
    };
    struct row {
        memory &ram;
        int address;

        cell operator[](int bank) const { return {ram, address, bank}; }
    };

    block<T> values;

    explicit memory(const char *name) : ram_rules(name, BANKS, WORDS), values(1ul * BANKS * WORDS) {}
    row operator[](int address) { return {*this, address}; }
};

NNET_END

#endif
