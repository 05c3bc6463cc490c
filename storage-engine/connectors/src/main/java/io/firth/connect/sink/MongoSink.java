package io.firth.connect.sink;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.INVALID_SCHEMA;
import static io.firth.ErrorCode.IN_USE;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.primitives.Ints;
import com.mongodb.MongoBulkWriteException;
import com.mongodb.TransactionOptions;
import com.mongodb.WriteConcern;
import com.mongodb.client.ClientSession;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.DeleteOneModel;
import com.mongodb.client.model.ReplaceOneModel;
import com.mongodb.client.model.ReplaceOptions;
import com.mongodb.client.model.WriteModel;
import io.firth.connect.job.Database;
import io.firth.json.ValueWriter;
import io.firth.row.Shape;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.bson.BsonArray;
import org.bson.BsonBinary;
import org.bson.BsonBoolean;
import org.bson.BsonDateTime;
import org.bson.BsonDecimal128;
import org.bson.BsonDocument;
import org.bson.BsonDouble;
import org.bson.BsonInt32;
import org.bson.BsonInt64;
import org.bson.BsonNull;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.Document;
import org.bson.types.Decimal128;
import org.jspecify.annotations.Nullable;

/** A collection of MongoDB, with a document for each row and the row's key as its {@code _id}. */
final class MongoSink implements Sink {
    private static final List<String> MIRRORED = List.of("_id", "document");

    /** A document for each table of each sink, which names the one process that may write. */
    private static final String FENCES = "_firth_fences";

    private final MongoClient client;
    private final MongoCollection<BsonDocument> collection;
    private final MongoCollection<BsonDocument> fences;
    private final BsonDocument fence;
    private final BsonString writer = new BsonString(UUID.randomUUID().toString());

    MongoSink(Database database, String table) {
        String into = database.meta().getInto();
        client = MongoClients.create(database.mongoConnectionString());
        MongoDatabase target = client.getDatabase(
                        into.isEmpty() ? database.url().database() : into)
                .withWriteConcern(WriteConcern.MAJORITY.withJournal(true));
        collection = target.getCollection(table, BsonDocument.class);
        fences = target.getCollection(FENCES, BsonDocument.class);
        fence = new BsonDocument("_id", new BsonString(database.meta().getUid() + " " + table));
    }

    @Override
    public void takeOver() {
        fences.replaceOne(
                fence,
                new BsonDocument("writer", writer).append("writes", new BsonInt64(0)),
                new ReplaceOptions().upsert(true));
    }

    /** The transaction changes the fence too, so it cannot commit once another process has taken over. */
    private void writeFenced(List<WriteModel<BsonDocument>> writes) {
        try (ClientSession session = client.startSession()) {
            session.withTransaction(
                    () -> {
                        if (fences.updateOne(
                                                session,
                                                fence.clone().append("writer", writer),
                                                BsonDocument.parse("{$inc: {writes: 1}}"))
                                        .getMatchedCount()
                                == 0) {
                            throw IN_USE.error("Another process of the connector has taken over.");
                        }
                        return collection.bulkWrite(session, writes);
                    },
                    TransactionOptions.builder()
                            .writeConcern(collection.getWriteConcern())
                            .build());
        }
    }

    @Override
    public void check(Shape shape) {
        int id = Lists.transform(shape.columns(), Field::name).indexOf("_id");
        if (id >= 0 && !Arrays.equals(shape.key(), new int[] {id})) {
            throw INVALID_SCHEMA.error(
                    "%s has a column '_id' that is not its whole key, as MongoDB needs.", shape.name());
        }
        Document server = client.getDatabase("admin").runCommand(new Document("hello", 1));
        if (!server.containsKey("setName") && !"isdbgrid".equals(server.get("msg"))) {
            throw INVALID_ARGUMENT.error(
                    "A sink writes in transactions, so MongoDB must run as a replica set (--replSet, then rs.initiate()).");
        }
        // It matches nothing, and fails if the user may not write.
        collection.deleteOne(BsonDocument.parse("{_id: {$in: []}}"));
    }

    @Override
    public void drop(String column) {
        collection.updateMany(
                new BsonDocument(), new BsonDocument("$unset", new BsonDocument(plain(column), new BsonString(""))));
    }

    /** Its numbers compare by value whatever their types, so those stay. */
    @Override
    public void change(Shape shape, Field old, int position) {
        String name = shape.columns().get(position).name();
        if (old.name().equals(name)) {
            return;
        }
        if (old.name().equals("_id") || (shape.key().length > 1 && Ints.contains(shape.key(), position))) {
            throw INVALID_SCHEMA.error(
                    "The key column '%s' of %s was renamed, and a document's _id cannot change. Drop the collection, and make the connector anew.",
                    old.name(), shape.name());
        }
        collection.updateMany(
                new BsonDocument(),
                new BsonDocument("$rename", new BsonDocument(plain(old.name()), new BsonString(plain(name)))));
    }

    private static String plain(String field) {
        if (field.contains(".") || field.startsWith("$")) {
            throw INVALID_SCHEMA.error(
                    "MongoDB would take the column '%s' for a path. Drop the collection, and make the connector anew.",
                    field);
        }
        return field;
    }

    @Override
    public void write(Shape shape, List<Row> upserts, List<Row> deletes) {
        List<Row> rows = ImmutableList.copyOf(Iterables.concat(deletes, upserts));
        // The mirror of a collection goes back as the documents that it came from.
        boolean mirrored = Lists.transform(shape.columns(), Field::name).equals(MIRRORED)
                && shape.columns().stream().allMatch(column -> column.type().equals(DataType.STRING));
        List<WriteModel<BsonDocument>> writes = new ArrayList<>();
        for (Row row : rows) {
            try {
                BsonValue id = mirrored
                        ? requireNonNull(
                                BsonDocument.parse("{v: " + row.get(0) + "}").get("v"))
                        : id(shape, row);
                BsonDocument filter = new BsonDocument("_id", new BsonDocument("$eq", id));
                writes.add(
                        writes.size() < deletes.size()
                                ? new DeleteOneModel<>(filter)
                                : new ReplaceOneModel<>(
                                        filter,
                                        withId(
                                                id,
                                                mirrored
                                                        ? BsonDocument.parse(String.valueOf(row.get(1)))
                                                        : document(shape.columns(), row, false)),
                                        new ReplaceOptions().upsert(true)));
            } catch (RuntimeException e) {
                throw shape.refusal(row, String.valueOf(e.getMessage()), e);
            }
        }
        try {
            writeFenced(writes);
        } catch (MongoBulkWriteException e) {
            if (e.getWriteErrors().isEmpty() || e.getWriteConcernError() != null) {
                throw e;
            }
            throw shape.refusal(
                    rows.get(e.getWriteErrors().get(0).getIndex()),
                    e.getWriteErrors().get(0).getMessage(),
                    e);
        }
    }

    private static BsonDocument withId(BsonValue id, BsonDocument fields) {
        BsonDocument document = new BsonDocument("_id", id);
        fields.forEach(document::putIfAbsent);
        return document;
    }

    private static BsonValue id(Shape shape, Row row) {
        List<Field> key =
                Arrays.stream(shape.key()).mapToObj(shape.columns()::get).toList();
        return key.size() == 1
                ? value(key.get(0).type(), row.get(shape.key()[0]), true)
                : document(key, shape.keyOf(row), true);
    }

    private static BsonDocument document(List<Field> fields, Row row, boolean inKey) {
        BsonDocument document = new BsonDocument();
        for (int i = 0; i < fields.size(); i++) {
            document.put(fields.get(i).name(), value(fields.get(i).type(), row.get(i), inKey));
        }
        return document;
    }

    private static BsonValue value(DataType type, @Nullable Object value, boolean inKey) {
        if (value == null) {
            return BsonNull.VALUE;
        }
        return switch (type.kind()) {
            case BOOLEAN -> BsonBoolean.valueOf((Boolean) value);
            case TINYINT, SMALLINT, INT -> new BsonInt32(((Number) value).intValue());
            case BIGINT -> new BsonInt64((Long) value);
            case FLOAT, DOUBLE -> new BsonDouble(((Number) value).doubleValue());
            case DECIMAL -> new BsonDecimal128(new Decimal128((BigDecimal) value));
            case STRING -> new BsonString((String) value);
            case BINARY -> new BsonBinary((byte[]) value);
            case DATE -> time(((LocalDate) value).atStartOfDay().toInstant(ZoneOffset.UTC), false);
            case TIMESTAMP -> time((Instant) value, inKey);
            case TIMESTAMP_NTZ -> time(((LocalDateTime) value).toInstant(ZoneOffset.UTC), inKey);
            case ARRAY ->
                new BsonArray(((List<?>) value)
                        .stream()
                                .map(element -> value(type.child(0), element, false))
                                .toList());
            case STRUCT -> document(type.children(), (Row) value, false);
            case MAP ->
                new BsonArray(((Map<?, ?>) value)
                        .entrySet().stream()
                                .map(entry -> document(
                                        type.child(0).children(), Row.of(entry.getKey(), entry.getValue()), false))
                                .toList());
            case VARIANT -> new BsonString(ValueWriter.toText(type, value));
        };
    }

    /** A BSON date has milliseconds, which could make two keys one. */
    private static BsonValue time(Instant instant, boolean inKey) {
        return inKey ? new BsonString(instant.toString()) : new BsonDateTime(instant.toEpochMilli());
    }
}
