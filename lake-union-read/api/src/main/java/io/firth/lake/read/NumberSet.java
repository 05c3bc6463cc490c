package io.firth.lake.read;

/**
 * Whole numbers, as a word of bits for each 64 that are neighbours. Ids in a row take little memory, and are tested
 * without leaving the processor's cache. Not thread-safe.
 */
final class NumberSet {
    private final long maxBytes;

    /** In pairs: a number without its lowest six bits, and the word. A free slot's word is 0. At most half are used. */
    private long[] slots = new long[128];

    private int used;

    NumberSet(long maxBytes) {
        this.maxBytes = Math.min(maxBytes, 1 << 30);
    }

    boolean isEmpty() {
        return used == 0;
    }

    /** Whether it may have turned a new number away. */
    boolean isFull() {
        return 4L * used >= slots.length && 16L * slots.length > maxBytes;
    }

    boolean contains(long number) {
        return (slots[find(number >> 6) + 1] & (1L << number)) != 0;
    }

    /** False if it has the number already, or has no room for it. */
    boolean add(long number) {
        int slot = find(number >> 6);
        long word = slots[slot + 1];
        if (word == 0) {
            if (isFull()) {
                return false;
            }
            if (4L * used >= slots.length) {
                grow();
                slot = find(number >> 6);
            }
            slots[slot] = number >> 6;
            used++;
        }
        slots[slot + 1] = word | (1L << number);
        return slots[slot + 1] != word;
    }

    private int find(long block) {
        int mask = slots.length - 2;
        int slot = (int) (((block ^ (block >>> 29)) * 0x9E3779B97F4A7C15L) >>> 32) & mask;
        while (slots[slot] != block && slots[slot + 1] != 0) {
            slot = (slot + 2) & mask;
        }
        return slot;
    }

    private void grow() {
        long[] old = slots;
        slots = new long[2 * old.length];
        for (int i = 0; i < old.length; i += 2) {
            if (old[i + 1] != 0) {
                int slot = find(old[i]);
                slots[slot] = old[i];
                slots[slot + 1] = old[i + 1];
            }
        }
    }
}
