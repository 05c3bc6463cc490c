package io.firth.node.access;

import static io.firth.ErrorCode.PERMISSION_DENIED;
import static io.firth.ErrorCode.UNAUTHENTICATED;
import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.testing.Refusals.Attempt;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Tries every way in with every privilege, and takes the right away in the middle of each. */
@Tag("slow")
class EveryWayInTest {
    static final List<Way> WAYS = Stream.of(
                    NativeWays.all(),
                    ChangeWays.all(),
                    ClientWays.all(),
                    RestWays.all(),
                    MessagingWays.all(),
                    FlightWays.all())
            .flatMap(List::stream)
            .toList();

    private static final String LEAVER = "leaver";

    @TempDir
    static Path folder;

    private static Shop shop;

    static Stream<Way> ways() {
        return WAYS.stream();
    }

    static Stream<Way> waysThatNeedAGrant() {
        return ways().filter(way -> way.need().isGrant());
    }

    static Stream<Way> waysLeftOpen() {
        return ways().filter(Way::isOpen);
    }

    private static String userFor(Way way) {
        return "user" + WAYS.indexOf(way);
    }

    @BeforeAll
    static void open() throws Exception {
        List<String> users = new ArrayList<>(Need.USERS.keySet());
        users.addAll(List.of(LEAVER, ChangeWays.BYSTANDER));
        waysLeftOpen().map(EveryWayInTest::userFor).forEach(users::add);
        shop = new Shop(folder, users);
        Need.USERS.forEach((user, grant) -> shop.operations().grant(user, grant.split(" ")[0], grant.split(" ")[1]));
        shop.operations().grant(ChangeWays.BYSTANDER, "read", Shop.ORDERS);
    }

    @AfterAll
    static void close() {
        shop.close();
    }

    private static void prepare(Way way) {
        if (way.isOpen()) {
            shop.restock();
        } else {
            shop.restockIfChanged();
        }
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("ways")
    void letsInExactlyThoseWhoHaveItsGrant(Way way) {
        prepare(way);
        String before = shop.contents();
        for (String user : Need.USERS.keySet().stream()
                .filter(user -> !way.need().admits(user))
                .toList()) {
            FirthException refusal = attempt(way, user);
            assertThat(refusal).as(user).isNotNull();
            assertThat(refusal.code()).as("%s: %s", user, refusal).isEqualTo(PERMISSION_DENIED);
            assertThat(refusal)
                    .as("the cause")
                    .hasMessageContaining(way.need() == Need.SERVER ? "security.servers" : "grant");
            if (!Need.READ.admits(user) && !shop.visitor(user).hasNamedOrders()) {
                assertThat(refusal).as("what %s may know", user).hasMessageNotContaining("orders");
            }
        }
        assertThat(shop.contents()).isEqualTo(before);

        for (String user :
                Need.USERS.keySet().stream().filter(way.need()::admits).toList()) {
            prepare(way);
            FirthException failure = attempt(way, user);
            assertThat(failure == null ? null : failure.code())
                    .as("%s: %s", user, failure)
                    .isEqualTo(way.failure().orElse(null));
        }
    }

    /** Null if it succeeds. */
    private static FirthException attempt(Way way, String user) {
        Visitor visitor = shop.visitor(user);
        visitor.forgetRequests();
        return catchThrowableOfType(
                FirthException.class, () -> way.beginning().begin(shop, visitor).run());
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("waysThatNeedAGrant")
    void aRevokeInTheMiddleHolds(Way way) throws Exception {
        stopInTheMiddle(
                way,
                LEAVER,
                PERMISSION_DENIED,
                () -> shop.operations().revoke(LEAVER, way.need().privilege, way.need().scope));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("waysLeftOpen")
    void aRemovedUsersOpenCallEnds(Way way) throws Exception {
        stopInTheMiddle(way, userFor(way), UNAUTHENTICATED, () -> shop.removeUser(userFor(way)));
    }

    private static void stopInTheMiddle(Way way, String user, ErrorCode refusal, Attempt takeAway) throws Exception {
        prepare(way);
        shop.operations().grant(user, way.need().privilege, way.need().scope);
        Attempt rest;
        try {
            rest = way.beginning().begin(shop, shop.visitor(user));
        } finally {
            takeAway.run();
        }
        String before = shop.contents();
        assertRefused(refusal, "", rest);
        assertThat(shop.contents()).isEqualTo(before);
    }
}
