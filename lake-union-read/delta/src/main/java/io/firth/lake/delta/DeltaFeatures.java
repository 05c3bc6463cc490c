package io.firth.lake.delta;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Sets;
import com.google.common.collect.Streams;
import io.delta.kernel.internal.actions.Protocol;
import io.delta.kernel.internal.tablefeatures.TableFeature;
import io.delta.kernel.internal.tablefeatures.TableFeatures;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Which of Delta's features Firth can write under, and the lowest protocol that has those which a table uses. */
final class DeltaFeatures {
    static final Protocol BASIC = new Protocol(1, 2);

    /** Some ask nothing of a writer until a property or a column uses them. */
    private static final ImmutableSet<String> KNOWN = ImmutableSet.of(
            "appendOnly",
            "invariants",
            "checkConstraints",
            "changeDataFeed",
            "generatedColumns",
            "columnMapping",
            "identityColumns",
            "deletionVectors",
            "timestampNtz",
            "domainMetadata",
            "v2Checkpoint",
            "vacuumProtocolCheck",
            "clustering",
            "inCommitTimestamp",
            "rowTracking",
            "typeWidening",
            "typeWidening-preview",
            "variantType",
            "variantType-preview");

    /** By how a column's note begins: a rule that only Delta's own writers apply. */
    private static final ImmutableMap<String, String> COLUMN_RULES = ImmutableMap.of(
            "delta.invariants",
            "an invariant",
            "delta.generationExpression",
            "a generated value",
            "delta.identity.",
            "an identity",
            "CURRENT_DEFAULT",
            "a default",
            "__COLLATIONS",
            "a collation");

    private DeltaFeatures() {}

    /** Empty if Firth's commits honour all that the table asks of a writer. */
    static Optional<String> obstacle(DeltaSnapshot snapshot) {
        DeltaMetadata metadata = snapshot.metadata();
        Stream<String> features = snapshot.protocol().getWriterFeatures().stream()
                .filter(feature -> !KNOWN.contains(feature))
                .sorted()
                .map("it has the feature '%s'"::formatted);
        Stream<String> constraints = Streams.stream(metadata.properties().fieldNames())
                .filter(name -> name.startsWith("delta.constraints.")
                        || (name.equals("delta.appendOnly")
                                && metadata.property(name).equals("true")))
                .map("it has the property '%s', which Firth would not enforce"::formatted);
        Stream<String> columns = DeltaSchemas.allFields(metadata.columns()).stream()
                .flatMap(field -> COLUMN_RULES.entrySet().stream()
                        .filter(rule -> Streams.stream(field.path("metadata").fieldNames())
                                .anyMatch(note -> note.startsWith(rule.getKey())))
                        .map(rule -> "its column '%s' has %s, which Firth would not apply"
                                .formatted(field.get("name").asText(), rule.getValue())));
        return Streams.concat(features, constraints, columns).findFirst();
    }

    /** It is never lower than the present one. */
    static Protocol needed(Protocol present, DeltaMetadata metadata) {
        Protocol protocol = present;
        if (metadata.mapsColumns() && !protocol.supportsFeature(TableFeatures.COLUMN_MAPPING_RW_FEATURE)) {
            // More readers know the version number than the feature's name.
            protocol = protocol.getMinWriterVersion() == 7
                    ? with(protocol, TableFeatures.COLUMN_MAPPING_RW_FEATURE)
                    : new Protocol(2, Math.max(5, protocol.getMinWriterVersion()));
        }
        if (metadata.property(DeltaEvolution.TYPE_WIDENING).equals("true")
                && !protocol.supportsFeature(TableFeatures.TYPE_WIDENING_RW_PREVIEW_FEATURE)) {
            protocol = with(protocol, TableFeatures.TYPE_WIDENING_RW_FEATURE);
        }
        if (DeltaSchemas.hasWallClock(metadata)) {
            protocol = with(protocol, TableFeatures.TIMESTAMP_NTZ_RW_FEATURE);
        }
        return protocol;
    }

    /** For a feature that readers must know too. The protocol then names all that its version numbers stood for. */
    static Protocol with(Protocol protocol, TableFeature feature) {
        if (protocol.supportsFeature(feature)) {
            return protocol;
        }
        Set<TableFeature> all = Sets.union(protocol.getImplicitlyAndExplicitlySupportedFeatures(), Set.of(feature));
        return new Protocol(
                3,
                7,
                all.stream()
                        .filter(TableFeature::isReaderWriterFeature)
                        .map(TableFeature::featureName)
                        .collect(toSet()),
                all.stream().map(TableFeature::featureName).collect(toSet()));
    }
}
