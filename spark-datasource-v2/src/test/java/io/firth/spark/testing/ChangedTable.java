package io.firth.spark.testing;

import java.util.List;

/** A keyed table that has had each kind of change, and what its feeds must show. */
public final class ChangedTable {
    public static final String CHANGELOG = "_log_offset, _change_type, v";
    public static final List<String> CHANGELOG_ROWS =
            List.of("0|insert|a", "1|insert|x", "2|update_before|a", "3|update_after|b", "4|delete|x");
    public static final String BINLOG = "_log_offset, _change_type, before.v, after.v, before IS NULL, after IS NULL";
    public static final List<String> BINLOG_ROWS = List.of(
            "0|insert|null|a|true|false",
            "1|insert|null|x|true|false",
            "3|update|a|b|false|false",
            "4|delete|x|null|false|true");

    private ChangedTable() {}

    public static TestTable withHistory(TestTable.Storage storage) {
        TestTable t = TestTable.create(storage, "k INT, v STRING", TestTable.KEYED, "bucket.num=1");
        t.insert("VALUES (1, 'a'), (2, 'x')");
        t.tier();
        t.sql("UPDATE {t} SET v = 'b' WHERE k = 1");
        t.insert("VALUES (1, 'b')");
        t.sql("DELETE FROM {t} WHERE k = 2");
        return t;
    }
}
