package io.firth.connect.source;

import io.firth.proto.FormerUpstreamColumn;
import io.firth.proto.UpstreamColumn;
import io.firth.proto.UpstreamTable;
import java.math.BigInteger;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** What has become of each column of a source's table, between two descriptions of it. */
record ColumnLineage(UpstreamTable before, UpstreamTable now, List<FormerUpstreamColumn> columns) {
    /** PostgreSQL and SQL Server number their columns for good, and the type begins with that number. */
    private static final Pattern NUMBERED = Pattern.compile("(\\d+) .*");

    private static final Pattern TEXT =
            Pattern.compile("(?:\\d+ )?(?:(?:character varying|varchar)\\((\\d+)\\)|character varying|(?<=\\d )text)");
    private static final Pattern DECIMAL = Pattern.compile("(?:\\d+ )?(?:numeric|decimal)\\((\\d+),(\\d+)\\)");
    private static final Pattern INTEGER =
            Pattern.compile("(tiny|small|medium|big|)int(?:\\((?!1\\))\\d+\\))?( unsigned|)");
    private static final List<String> INTEGER_SIZES = List.of("tiny", "small", "medium", "", "big");

    static ColumnLineage between(UpstreamTable before, UpstreamTable now) {
        return new ColumnLineage(
                before,
                now,
                IntStream.range(0, before.getColumnsCount())
                        .mapToObj(i -> FormerUpstreamColumn.newBuilder()
                                .setColumn(before.getColumns(i))
                                .setSuccessor(successor(before, now, i))
                                .build())
                        .toList());
    }

    private static String number(UpstreamColumn column) {
        Matcher numbered = NUMBERED.matcher(column.getType());
        return numbered.matches() ? numbered.group(1) : "";
    }

    /** Without numbers, a new name in a column's place is taken for a rename. MySQL's log then has to confirm that. */
    private static String successor(UpstreamTable before, UpstreamTable now, int position) {
        UpstreamColumn old = before.getColumns(position);
        if (!number(old).isEmpty()) {
            return now.getColumnsList().stream()
                    .filter(column -> number(column).equals(number(old)))
                    .map(UpstreamColumn::getName)
                    .findFirst()
                    .orElse("");
        }
        if (find(now, old.getName()).isPresent()) {
            return old.getName();
        }
        return before.getColumnsCount() == now.getColumnsCount()
                        && find(before, now.getColumns(position).getName()).isEmpty()
                ? now.getColumns(position).getName()
                : "";
    }

    static Optional<UpstreamColumn> find(UpstreamTable table, String name) {
        return table.getColumnsList().stream()
                .filter(column -> column.getName().equals(name))
                .findFirst();
    }

    /** Whether a column was dropped, renamed or given another type. */
    boolean hasChanges() {
        return columns.stream()
                .anyMatch(former ->
                        !former.getSuccessor().equals(former.getColumn().getName())
                                || !find(now, former.getSuccessor())
                                        .orElseThrow()
                                        .getType()
                                        .equals(former.getColumn().getType()));
    }

    /** Whether the changes leave every remaining value as it was, and a record's names tell on which side of them it is. */
    boolean keepsRows() {
        long kept = columns.stream()
                .filter(former -> !former.getSuccessor().isEmpty())
                .count();
        UpstreamTable.Builder carried = before.toBuilder().clearColumns();
        for (FormerUpstreamColumn former : columns) {
            UpstreamColumn old = former.getColumn();
            Optional<UpstreamColumn> next = find(now, former.getSuccessor());
            if (old.getUnlogged()
                    ? !next.equals(Optional.of(old))
                    : next.isPresent() && !holdsAll(old.getType(), next.get().getType())) {
                return false;
            }
            next.ifPresent(column ->
                    carried.addColumns(old.toBuilder().setName(column.getName()).setType(column.getType())));
        }
        return before.getFormerColumnsCount() == 0
                && (kept == columns.size() || kept == now.getColumnsCount())
                && TableChanges.areLogged(carried.build(), now);
    }

    /** PostgreSQL rewrites the rows for a wider integer, perhaps by an expression, so that is not among these. */
    private static boolean holdsAll(String from, String to) {
        Matcher a = TEXT.matcher(from);
        Matcher b = TEXT.matcher(to);
        if (from.equals(to)) {
            return true;
        }
        if (a.matches() && b.matches()) {
            return b.group(1) == null
                    || (a.group(1) != null && Long.parseLong(b.group(1)) >= Long.parseLong(a.group(1)));
        }
        if (a.usePattern(DECIMAL).matches() && b.usePattern(DECIMAL).matches()) {
            return a.group(2).equals(b.group(2))
                    && Integer.parseInt(b.group(1)) >= Integer.parseInt(a.group(1))
                    && Integer.parseInt(b.group(1)) <= ColumnType.MAX_DIGITS;
        }
        if (a.usePattern(INTEGER).matches() && b.usePattern(INTEGER).matches()) {
            return a.group(2).isEmpty()
                    && b.group(2).isEmpty()
                    && INTEGER_SIZES.indexOf(b.group(1)) >= INTEGER_SIZES.indexOf(a.group(1));
        }
        return false;
    }

    /** The table as a position has it while the log before a place may still have its former columns. */
    UpstreamTable pendingUntil(BigInteger place) {
        return now.toBuilder()
                .addAllFormerColumns(columns)
                .setFormerUntil(place.toString())
                .build();
    }

    static boolean isPending(UpstreamTable table, BigInteger place) {
        return table.getFormerColumnsCount() > 0 && place.compareTo(new BigInteger(table.getFormerUntil())) <= 0;
    }
}
