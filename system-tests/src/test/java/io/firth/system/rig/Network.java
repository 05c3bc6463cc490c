package io.firth.system.rig;

import java.io.IOException;
import java.nio.file.Path;

/**
 * Hosts in network namespaces, joined by a bridge. This JVM is on the bridge too, and the hosts have no route to anywhere else.
 * Closing the shell removes it all, and kills what still runs on the hosts.
 */
public final class Network {
    /** No host has it, so frames that are sent to it are lost without a word. */
    private static final String NOBODY = "02:00:00:00:00:00";

    private final RootShell shell;
    private final int subnet;
    private final String bridgeSpace;
    private int hosts;

    public Network(RootShell shell) throws IOException, InterruptedException {
        this.shell = shell;
        subnet = claimSubnet();
        // The bridge has a namespace too, which keeps the machine's firewall away from it.
        bridgeSpace = namespace(0);
        shell.run("ip", "-n", bridgeSpace, "link", "add", "bridge0", "up", "type", "bridge");
        String own = "firth" + subnet;
        shell.run("ip", "link", "add", own, "up", "type", "veth", "peer", "name", "port0", "netns", bridgeSpace);
        shell.undoLater("ip link delete \"$1\"", own);
        shell.run("ip", "address", "add", address(254) + "/24", "dev", own);
        shell.run("ip", "-n", bridgeSpace, "link", "set", "port0", "master", "bridge0", "up");
    }

    /** In 198.18.0.0/15, which is reserved for tests. Of two JVMs that want the same, only one can make its namespace. */
    private int claimSubnet() throws IOException, InterruptedException {
        Child.Result last = null;
        for (int candidate = 0; candidate < 256; candidate++) {
            if (shell.run("ip", "route", "show", "root", "198.18." + candidate + ".0/24")
                    .isEmpty()) {
                String name = "firth" + candidate + "-0";
                last = shell.attempt("ip", "netns", "add", name);
                if (last.status() == 0) {
                    shell.undoLater("ip netns delete \"$1\"", name);
                    return candidate;
                }
            }
        }
        throw new IOException("Cannot make a network namespace with a free subnet of 198.18.0.0/16: " + last);
    }

    private String namespace(int number) {
        return "firth" + subnet + "-" + number;
    }

    private String address(int number) {
        return "198.18." + subnet + "." + number;
    }

    public Host addHost() throws IOException, InterruptedException {
        Host host = new Host(++hosts);
        shell.run("ip", "netns", "add", host.space);
        shell.undoLater("ip netns pids \"$1\" | xargs -r kill -9 2>/dev/null; ip netns delete \"$1\"", host.space);
        shell.run(
                "ip",
                "-n",
                host.space,
                "link",
                "add",
                "eth0",
                "up",
                "type",
                "veth",
                "peer",
                host.port,
                "netns",
                bridgeSpace);
        shell.run("ip", "-n", host.space, "address", "add", host.address + "/24", "dev", "eth0");
        shell.run("ip", "-n", host.space, "link", "set", "lo", "up");
        host.plugIn();
        return host;
    }

    public final class Host {
        private final String space;
        private final String address;
        private final String port;

        private Host(int number) {
            space = namespace(number);
            address = Network.this.address(number);
            port = "port" + number;
        }

        public String address() {
            return address;
        }

        /**
         * A program that becomes the given one, on this host. It shares this machine's mounts. Linux divides the cores evenly among
         * sessions, so with one of its own, a server that is starting is not crowded out by the many threads of the others.
         */
        public Path launcher(Object program) throws IOException {
            return shell.script("setsid", "nsenter", "--net=/run/netns/" + space, program);
        }

        public void plugIn() throws IOException, InterruptedException {
            shell.run("ip", "-n", bridgeSpace, "link", "set", port, "master", "bridge0", "up");
        }

        /** Nobody hears from it any more, not even that its connections were closed. */
        public void unplug() throws IOException, InterruptedException {
            shell.run("ip", "-n", bridgeSpace, "link", "set", port, "nomaster");
        }

        /** Packets in the other direction still arrive. */
        public void losePacketsTo(Host other) throws IOException, InterruptedException {
            shell.run("ip", "-n", space, "neighbour", "replace", other.address, "lladdr", NOBODY, "dev", "eth0");
        }

        public void loseNoPackets() throws IOException, InterruptedException {
            shell.run("ip", "-n", space, "neighbour", "flush", "dev", "eth0", "nud", "permanent");
        }
    }
}
