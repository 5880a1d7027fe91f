// What a kernel that keeps a parameter in RAM is told between two frames.
#ifndef NNET_BLOCKS_COMMANDS_H
#define NNET_BLOCKS_COMMANDS_H

#include "counters.h"

NNET_BEGIN

// Each frame gets one of the two starts. Before it may come a REWIND, and then a WORD for each word of the parameter.
enum load_kind { START_WITH_INITIAL, START_WITH_LOADED, LOAD_WORD, LOAD_REWIND };

// The kind lies above the word.
typedef array<uinteger<34>, 1> load_command;

NNET_INLINE load_command load_command_of(load_kind kind, unsigned word) {
    load_command command;
    command[0] = make<uinteger<34> >((unsigned long long)kind << 32 | word);
    return command;
}

// Elements of WIDTH bits lie side by side in a word, from its low end. One of more than 32 bits takes two words.
template <int WIDTH> struct in_words {
    static const int elements = WIDTH <= 32 ? 32 / WIDTH : 1;

    static NNET_INLINE unsigned element(unsigned word, int place) { return word >> place % elements * (WIDTH % 32); }
};

NNET_END

#endif
