// Keeps large tables away from the compiler, which takes seconds for each million numbers. The assembler copies
// a table's text in as it is, and it is read when the simulator starts.
#ifndef NNET_SIM_TABLES_H
#define NNET_SIM_TABLES_H

NNET_BEGIN

// The text has decimal numbers, between any other characters.
template <class T> __attribute__((noinline, optimize("O1"))) bool read_table(const char *text, T *entry) {
    for (; *text; text++) {
        if (unsigned(*text - '0') > 9) continue;
        const bool negative = text[-1] == '-';
        unsigned long long size = 0;
        for (; unsigned(*text - '0') <= 9; text++) size = 10 * size + (*text - '0');
        *entry++ = T(negative ? -size : size);
    }
    return true;
}

NNET_END

#define NNET_TABLE_FROM_TEXT(T, name, sizes, path)                                                 \
    __asm__(".data\n" #name "_text: .incbin \"" path "\"\n.byte 0\n.text");                        \
    extern const char name##_text[] __asm__(#name "_text") __attribute__((visibility("hidden")));  \
    static T name sizes;                                                                           \
    static const bool name##_is_read = nnet::read_table(name##_text, (T *)name);

#endif
