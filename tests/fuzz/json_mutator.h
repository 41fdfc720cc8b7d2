/* json_mutator.h - changes to JSON that leave it JSON, and so get past the library's parser. */
#ifndef JSON_MUTATOR_H
#define JSON_MUTATOR_H
#include <stddef.h>
#include <stdint.h>

/* `data` has one JSON text a line. Gives its new size, or 0 if it is as it was. */
size_t mutate_json_lines(uint8_t *data, size_t size, size_t most, unsigned seed);
#endif
