package io.firth.gateway.csv;

import com.google.common.base.CharMatcher;
import com.google.common.primitives.Longs;
import io.firth.table.DataType;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Optional;

/** Which types could hold all the numbers that a new column has had. Not thread-safe. */
public final class NumberSurvey {
    static final int DOUBLE_DIGITS = 15;
    private static final int MAX_DIGITS = 38;

    private boolean whole = true;
    private boolean longs = true;
    private boolean doubles = true;
    private int before;
    private int after;

    /** As Java writes it. */
    public void add(String plain) {
        BigDecimal number = new BigDecimal(plain);
        whole &= CharMatcher.anyOf(".eE").matchesNoneOf(plain);
        longs &= Longs.tryParse(plain) != null;
        double nearest = number.doubleValue();
        doubles &= Double.isFinite(nearest)
                && (number.precision() <= DOUBLE_DIGITS
                        || new BigDecimal(nearest)
                                        .round(new MathContext(number.precision()))
                                        .compareTo(number)
                                == 0);
        before = Math.max(before, number.precision() - number.scale());
        after = Math.max(after, number.scale());
    }

    /** Faster, for a whole number that every type holds. */
    void addShortWhole(int length) {
        before = Math.max(before, length);
    }

    void addNotFinite() {
        whole = false;
    }

    boolean areWhole() {
        return whole;
    }

    public boolean fitLongs() {
        return longs;
    }

    public boolean fitDoubles() {
        return doubles;
    }

    /** Empty if they have too many digits. */
    public Optional<DataType> decimal() {
        return before + after <= MAX_DIGITS ? Optional.of(DataType.decimal(MAX_DIGITS, after)) : Optional.empty();
    }
}
