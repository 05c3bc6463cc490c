package io.firth.server.simulation;

/** A bucket by its position, which a client knows before the bucket has an id. An unpartitioned table has partition 0. */
record Place(Table table, int partition, int index) {
    @Override
    public String toString() {
        return table + "/" + partition + "/" + index;
    }
}
