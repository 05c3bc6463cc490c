package io.firth.server.coordinator;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.FirthException;
import io.firth.proto.ChangeResult;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/**
 * What a command will do, now that it is decided.
 *
 * @param change never refuses
 * @param answer reads the state after the change, and may be a refusal
 */
record Effect(Runnable change, Supplier<ChangeResult> answer) {
    static final Effect NONE = of(() -> {});

    /** For a command that has nothing to decide. */
    static Effect of(Runnable change) {
        return new Effect(change, ChangeResult::getDefaultInstance);
    }

    static <E> Effect of(E event, Consumer<E> apply) {
        return of(() -> apply.accept(event));
    }

    static <E> Effect ofAll(List<E> events, Consumer<E> apply) {
        return of(() -> events.forEach(apply));
    }

    static <E> Effect ofAny(Optional<E> event, Consumer<E> apply) {
        return of(() -> event.ifPresent(apply));
    }

    /** Makes the changes in their order. */
    static Effect together(List<Effect> effects) {
        return ofAll(effects, effect -> effect.change().run());
    }

    Effect answering(UnaryOperator<ChangeResult.Builder> result) {
        return new Effect(change, () -> result.apply(ChangeResult.newBuilder()).build());
    }

    /** Makes the change, and returns the answer. */
    @CanIgnoreReturnValue
    ChangeResult apply() {
        try {
            change.run();
        } catch (FirthException e) {
            // As a refusal it would hide that half of the change is made.
            throw new IllegalStateException("A command was refused after it was decided.", e);
        }
        return answer.get();
    }
}
