package io.firth.gateway.rest;

import com.google.common.collect.Lists;
import io.firth.client.SubscriptionInfo;
import io.firth.gateway.http.Call;
import io.firth.gateway.http.Reply;
import io.firth.gateway.http.Routes;
import io.firth.gateway.json.Documents;
import io.firth.gateway.read.RemoteConsumer;
import io.firth.proto.Grant;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Subscriptions, and consuming them. */
final class SubscriptionRoutes {
    private static final String ONE = "/v1/subscriptions/{name}";
    private static final String CONSUMER = ONE + "/consumers/{consumer}";

    record NewSubscription(
            @Nullable String name,
            @Nullable String source,
            @Nullable Map<String, String> options) {}

    record Settled(@Nullable List<String> ids, @Nullable List<String> rejectedIds) {}

    private SubscriptionRoutes() {}

    static void addTo(Routes routes) {
        routes.add(
                "GET",
                "/v1/subscriptions",
                call -> Reply.ok(
                        Map.of("subscriptions", Lists.transform(call.access().subscriptions(), SubscriptionInfo::of))));
        routes.add("POST", "/v1/subscriptions", SubscriptionRoutes::create);
        routes.add("GET", ONE, call -> Reply.ok(describe(call, call.place("name"))));
        routes.add(
                "DELETE",
                ONE,
                call -> {
                    call.access().unsubscribe(call.place("name"), call.get(Parameters.FORCE));
                    return Reply.done();
                },
                Parameters.FORCE);
        routes.addWaiting(
                "POST", CONSUMER + "/receive", SubscriptionRoutes::receive, Parameters.LIMIT, Parameters.WAIT);
        routes.add("POST", CONSUMER + "/acknowledge", SubscriptionRoutes::acknowledge);
        routes.add("DELETE", CONSUMER, call -> {
            consumer(call).settle(List.of(), List.of(), true);
            return Reply.done();
        });
    }

    private static Reply create(Call call) throws IOException {
        NewSubscription request = call.document(NewSubscription.class);
        String name = Documents.required(request.name(), "name");
        call.access()
                .subscribe(
                        name,
                        Documents.required(request.source(), "source"),
                        Objects.requireNonNullElse(request.options(), Map.of()));
        return Reply.created(describe(call, name));
    }

    private static SubscriptionInfo describe(Call call, String name) {
        return SubscriptionInfo.of(call.access().subscription(Grant.Right.READ, name, true));
    }

    private static RemoteConsumer consumer(Call call) {
        return new RemoteConsumer(
                call.access().consumer(call.place("name"), call.place("consumer")),
                call.backend().fetcher());
    }

    private static CompletableFuture<Reply> receive(Call call) {
        call.admitRead();
        return consumer(call)
                .receive(
                        call.get(Parameters.LIMIT).intValue(),
                        call.admitWait(call.get(Parameters.WAIT)),
                        RecordsPage.of(call),
                        call.scope(),
                        call.backend().reads())
                .thenApply(page -> page.reply(Map.of()));
    }

    private static Reply acknowledge(Call call) throws IOException {
        RemoteConsumer consumer = consumer(call);
        Settled request = call.document(Settled.class);
        consumer.settle(
                Objects.requireNonNullElse(request.ids(), List.of()),
                Objects.requireNonNullElse(request.rejectedIds(), List.of()),
                false);
        return Reply.done();
    }
}
