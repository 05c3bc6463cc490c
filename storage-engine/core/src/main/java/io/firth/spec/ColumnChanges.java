package io.firth.spec;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.INVALID_SCHEMA;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static io.firth.ErrorCode.UNSUPPORTED;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.protobuf.ByteString;
import io.firth.FirthException;
import io.firth.Spelling;
import io.firth.proto.ColumnChange;
import io.firth.proto.FieldMeta;
import io.firth.proto.FormerColumns;
import io.firth.proto.TableMeta;
import io.firth.row.PackedRow;
import io.firth.row.RowPacker;
import io.firth.row.RowView;
import io.firth.table.DataType.Kind;
import io.firth.table.Field;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

/** Applies changes to a table's columns. Not thread-safe. */
public final class ColumnChanges {
    private static final int MAX_HISTORY_BYTES = 2 << 20;

    private final TableSpec table;
    private final TableMeta before;
    private final FieldMeta.Builder root = FieldMeta.newBuilder().setKind(Kind.STRUCT.name());
    private final AtomicInteger lastId;

    public ColumnChanges(TableSpec table) {
        this.table = table;
        before = ColumnVersions.numbered(table.meta());
        root.addAllChildren(before.getColumnsList());
        lastId = new AtomicInteger(before.getLastFieldId());
    }

    public static ColumnChange adding(FieldMeta column) {
        return ColumnChange.newBuilder()
                .addPath(column.getName())
                .setAdd(column)
                .build();
    }

    public void apply(ColumnChange change) {
        List<String> path = change.getPathList();
        if (path.isEmpty()) {
            throw INVALID_ARGUMENT.error("A change to %s names no column.", table);
        }
        FieldMeta.Builder parent = root;
        for (String step : path.subList(0, path.size() - 1)) {
            parent = parent.getChildrenBuilder(position(parent, step, path));
            parent = is(parent, Kind.MAP) ? parent.getChildrenBuilder(0) : parent;
        }
        boolean inStruct = is(parent, Kind.STRUCT) && !isEntry(parent, root);
        boolean reshapes =
                change.hasAdd() || change.hasDrop() || change.hasRename() || change.hasMove() || change.hasAllowNull();
        if ((reshapes && !inStruct) || is(parent, Kind.VARIANT)) {
            throw refusal(path, "is no field of a struct");
        }
        if (change.hasAdd()) {
            add(parent, change);
        } else {
            alter(parent, position(parent, path.get(path.size() - 1), path), change);
        }
    }

    private static boolean is(FieldMeta.Builder field, Kind kind) {
        return field.getKind().equals(kind.name());
    }

    private static boolean isEntry(FieldMeta.Builder wanted, FieldMeta.Builder within) {
        return within.getChildrenBuilderList().stream()
                .anyMatch(child -> child.getId() == wanted.getId() ? is(within, Kind.MAP) : isEntry(wanted, child));
    }

    private int position(FieldMeta.Builder parent, String name, List<String> path) {
        List<String> names = Lists.transform(parent.getChildrenList(), FieldMeta::getName);
        int position = Iterables.indexOf(names, name::equalsIgnoreCase);
        if (position < 0) {
            throw INVALID_SCHEMA.error(
                    "%s has no '%s', which the change to '%s' names.%s",
                    table, name, String.join(".", path), Spelling.hint(name, names));
        }
        return position;
    }

    private FirthException refusal(List<String> path, String why) {
        return INVALID_SCHEMA.error(
                "'%s' of %s cannot be changed that way, because it %s.", String.join(".", path), table, why);
    }

    private void add(FieldMeta.Builder parent, ColumnChange change) {
        if (!change.getAdd().getNullable()) {
            throw INVALID_SCHEMA.error(
                    "Column '%s' cannot be added to %s as NOT NULL, because it is null in the rows so far.",
                    String.join(".", change.getPathList()), table);
        }
        if (change.getAdd().getRule().hasGeneratedSql()
                || change.getAdd().getRule().hasIdentity()) {
            throw refusal(change.getPathList(), "would have no generated values in the rows so far");
        }
        place(
                parent,
                ColumnVersions.withNewIds(
                        change.getAdd().toBuilder()
                                .setName(requireNonNull(Iterables.getLast(change.getPathList())))
                                .build(),
                        lastId),
                change);
    }

    private void place(FieldMeta.Builder parent, FieldMeta field, ColumnChange change) {
        parent.addChildren(
                !change.hasAfter()
                        ? parent.getChildrenCount()
                        : change.getAfter().isEmpty()
                                ? 0
                                : position(parent, change.getAfter(), change.getPathList()) + 1,
                field);
    }

    private void alter(FieldMeta.Builder parent, int position, ColumnChange change) {
        FieldMeta.Builder field = parent.getChildrenBuilder(position);
        switch (change.getKindCase()) {
            case DROP -> {
                if (parent.getChildrenCount() == 1) {
                    throw refusal(change.getPathList(), "is the last field there");
                }
                parent.removeChildren(position);
            }
            case RENAME -> field.setName(change.getRename());
            case RETYPE -> retype(field, change);
            case ALLOW_NULL -> field.setNullable(true);
            case COMMENT -> field.setComment(change.getComment());
            case MOVE -> {
                FieldMeta moved = field.build();
                if (!moved.getName().equalsIgnoreCase(change.getAfter())) {
                    place(parent.removeChildren(position), moved, change);
                }
            }
            case SET_DEFAULT -> {
                if (change.getPathCount() > 1
                        || (field.hasRule() && !field.getRule().hasDefaultSql())) {
                    throw refusal(change.getPathList(), "is nested or generated, and so can have no default");
                }
                if (change.getSetDefault().hasDefaultSql()) {
                    field.setRule(change.getSetDefault());
                } else {
                    field.clearRule();
                }
            }
            case ADD, KIND_NOT_SET ->
                throw UNSUPPORTED.error(
                        "This server does not know the change to a column. It may be older than the client.");
        }
    }

    private static Field decoded(FieldMeta field) {
        return FieldMetas.decode(List.of(field)).get(0);
    }

    private void retype(FieldMeta.Builder field, ColumnChange change) {
        Field from = decoded(field.build());
        Field to = decoded(change.getRetype().toBuilder().setName(from.name()).build());
        if (!Widening.widens(from.type(), to.type())) {
            throw refusal(
                    change.getPathList(),
                    "is %s, of which %s does not hold every value exactly. Add a new column instead"
                            .formatted(from.type(), to.type()));
        }
        field.setKind(to.type().kind().name())
                .setPrecision(to.type().precision())
                .setScale(to.type().scale())
                .setAnnotation(to.type().annotation());
        if (!field.getRule().getConstant().isEmpty()) {
            RowView constant = new PackedRow(List.of(from))
                    .pointTo(field.getRule().getConstant().toByteArray());
            field.getRuleBuilder()
                    .setConstant(ByteString.copyFrom(new RowPacker(List.of(to))
                            .pack(new ConvertedRow(List.of(new FieldOrigin(0, from, to, List.of())), false)
                                    .of(constant))));
        }
    }

    /** Gives the table the fields of an earlier version. Those that were dropped are new ones, and types stay as wide as they are. */
    public void restore(int schemaId) {
        List<FieldMeta> restored = restored(table.at(schemaId).meta().getColumnsList(), root.getChildrenList());
        root.clearChildren().addAllChildren(restored);
    }

    private List<FieldMeta> restored(List<FieldMeta> wanted, List<FieldMeta> present) {
        Map<Integer, FieldMeta> byId = Maps.uniqueIndex(present, FieldMeta::getId);
        return wanted.stream()
                .map(then -> {
                    FieldMeta now = byId.get(then.getId());
                    return now == null
                            ? ColumnVersions.withNewIds(
                                    then.toBuilder().setNullable(true).build(), lastId)
                            : now.toBuilder()
                                    .setName(then.getName())
                                    .clearChildren()
                                    .addAllChildren(restored(then.getChildrenList(), now.getChildrenList()))
                                    .build();
                })
                .toList();
    }

    /** The table with the changed columns, in a new version if stored rows or running readers can tell the difference. */
    public TableMeta finish(long now) {
        TableMeta.Builder meta = before.toBuilder()
                .clearColumns()
                .addAllColumns(root.getChildrenList())
                .setLastFieldId(lastId.get())
                .setSchemaId(before.getSchemaId() + 1);
        if (continuesVersion()) {
            return (table.meta().getLastFieldId() > 0
                            ? meta
                            : meta.clearLastFieldId()
                                    .clearColumns()
                                    .addAllColumns(Lists.transform(root.getChildrenList(), ColumnChanges::withoutIds)))
                    .build();
        }
        meta.addFormerColumns(ColumnVersions.present(before).setChangedAt(now));
        if (meta.getFormerColumnsList().stream()
                        .mapToLong(FormerColumns::getSerializedSize)
                        .sum()
                > MAX_HISTORY_BYTES) {
            throw LIMIT_EXCEEDED.error(
                    "The former columns of %s would pass their limit of 2 MiB. Copy it with CREATE TABLE ... AS SELECT.",
                    table);
        }
        ColumnRules.checkChange(new TableSpec(before), meta.build());
        return ColumnReferences.follow(before, meta).build();
    }

    private boolean continuesVersion() {
        int added = root.getChildrenCount() - before.getColumnsCount();
        // A lake has the periods after the table's columns, so any addition moves those.
        return added >= 0
                && (added == 0 || before.getPartitionTransformsCount() == 0)
                && IntStream.range(0, before.getColumnsCount())
                        .allMatch(i -> outline(before.getColumns(i)).equals(outline(root.getChildren(i))));
    }

    private static FieldMeta outline(FieldMeta field) {
        return field.toBuilder()
                .clearComment()
                .clearRule()
                .clearAnnotation()
                .clearChildren()
                .addAllChildren(Lists.transform(field.getChildrenList(), ColumnChanges::outline))
                .build();
    }

    private static FieldMeta withoutIds(FieldMeta field) {
        return field.toBuilder()
                .clearId()
                .clearChildren()
                .addAllChildren(Lists.transform(field.getChildrenList(), ColumnChanges::withoutIds))
                .build();
    }
}
