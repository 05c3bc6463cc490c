package io.firth.server.simulation;

import io.firth.table.ChangeType;

/** Makes up the rows of writes. */
record RandomWrites(EventLoop loop, Model model) {
    /** More than one step of a publication takes. */
    private static final int MANY_ROWS = 300;

    long key() {
        return loop.random().nextInt(Table.KEYS);
    }

    /** Of the latest two, so that new ones keep being made. */
    private int partition(Table table) {
        return table.isPartitioned() ? model.writesBegun() / 60 + loop.random().nextInt(2) : 0;
    }

    int partitionOrAll(Table table) {
        return table.isPartitioned() && loop.chance(0.8) ? partition(table) : Write.ALL_PARTITIONS;
    }

    private Place place(Table table) {
        return new Place(table, partition(table), loop.random().nextInt(Table.BUCKETS));
    }

    private void addRow(Write write, Place place) {
        if (place.table().spec().keyed()) {
            long key = place.index() + (long) Table.BUCKETS * loop.random().nextInt(Table.KEYS / Table.BUCKETS);
            write.add(place, loop.chance(0.15) ? ChangeType.DELETE : ChangeType.INSERT, key);
        } else {
            long earlier =
                    write.rows.values().stream().mapToLong(rows -> rows.size()).sum();
            write.add(place, ChangeType.INSERT, write.number * 1000 + earlier);
        }
    }

    /** Fewer if a key comes up twice. */
    void addRows(Write write, Table table, int count) {
        for (int i = 0; i < count; i++) {
            addRow(write, place(table));
        }
    }

    void addRowsOfOneBucket(Write write, Table table, boolean many) {
        Place place = place(table);
        for (int i = many ? MANY_ROWS : 1 + loop.random().nextInt(2); i > 0; i--) {
            addRow(write, place);
        }
    }

    void addClearing(Write write, Table table) {
        write.clears.put(table, partitionOrAll(table));
    }
}
