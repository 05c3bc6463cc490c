package io.firth.commit;

import io.firth.FirthException;
import io.firth.proto.Refusal;
import io.firth.wire.Statuses;

/** Carries a {@link FirthException} inside a message. */
public final class RefusalMessages {
    private RefusalMessages() {}

    public static Refusal of(FirthException reason) {
        return Refusal.newBuilder()
                .setCode(reason.code().name())
                .setMessage(String.valueOf(reason.getMessage()))
                .build();
    }

    public static FirthException toException(Refusal refusal) {
        return new FirthException(Statuses.code(refusal.getCode()), refusal.getMessage(), null);
    }

    public static void throwIfAny(Refusal refusal) {
        if (!refusal.getCode().isEmpty()) {
            throw toException(refusal);
        }
    }
}
