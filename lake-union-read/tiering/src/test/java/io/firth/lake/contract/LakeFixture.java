package io.firth.lake.contract;

import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.table.Row;
import java.util.List;

/** What other tools do to a lake, in one format's own library. */
public interface LakeFixture {
    TableOptions.Lake kind();

    /** The latest snapshot, as the format's own reader sees it. */
    List<Row> read(TableSpec table) throws Exception;

    /** The folder that new data files of an unpartitioned table's first bucket go to, under the lake's. */
    default String dataFolder() {
        return "data";
    }

    void append(TableSpec table, Row row) throws Exception;

    void addColumn(TableSpec table) throws Exception;

    /** Rewrites all data files, across Firth's buckets where the format can. */
    void compact(TableSpec table) throws Exception;

    /** Expires as many snapshots as the format allows. */
    void expireSnapshots(TableSpec table) throws Exception;
}
