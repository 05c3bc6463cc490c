package io.firth.lake.format;

import static io.firth.ErrorCode.TABLE_NOT_FOUND;
import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.base.Ascii;
import io.firth.FirthException;
import io.firth.proto.Adoption;
import io.firth.spec.TableOptions;
import io.firth.table.TableDefinition;

/**
 * A table that another tool made, as the Firth table that can take it over.
 *
 * @param definition its columns, partitioning and comment, with the options that its files need
 */
public record ExistingLake(TableDefinition definition, String location, Adoption adoption) {
    public static FirthException refusal(String location, String reason) {
        return UNSUPPORTED.error("The table at %s cannot be adopted: %s. Nothing was changed.", location, reason);
    }

    public static FirthException absent(TableOptions.Lake format, String location) {
        return TABLE_NOT_FOUND.error("There is no %s table at %s.", Ascii.toLowerCase(format.name()), location);
    }

    public static FirthException unknownType(String location, String column, Object type) {
        return refusal(location, "its column '%s' has the type %s, which Firth lacks".formatted(column, type));
    }
}
