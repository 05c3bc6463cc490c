package io.firth.server.simulation;

/** The kinds of fault. Each is counted only when it has taken effect. */
enum Fault {
    REQUEST_LOST,
    REQUEST_DELAYED,
    REQUEST_REPEATED,
    REQUEST_OVERTAKEN,
    REPLY_LOST,
    REPLY_DELAYED,
    REPLY_OVERTAKEN,
    THREAD_STALLED,
    LEADER_CHANGED,
    LEADER_DEPOSED_UNAWARE,
    GROUP_LEADERLESS,
    FOLLOWER_LAGGING,
    SERVER_CRASHED,
    SERVER_REPLACED,
    ALL_SERVERS_CRASHED,
    CLOCK_JUMPED,
    CLIENT_DIED
}
