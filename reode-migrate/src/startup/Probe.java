package reode.startup;

import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.ServerSocket;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** What the launchers share. It runs in the sandbox, on Java 8 and later, and exits with 0 if the application starts. */
final class Probe {
    private static final int PATIENCE_MILLIS = 30_000;

    /** The application may replace System.out. */
    private final PrintStream out = System.out;
    private final String[] arguments;
    final int port;
    final Path folder;

    Probe(String[] arguments) throws IOException {
        this.arguments = arguments;
        folder = Files.createTempDirectory(Paths.get(System.getenv("TMPDIR")), "application");
        try (ServerSocket free = new ServerSocket(0)) {
            port = free.getLocalPort();
        }
    }

    /** The values of the arguments NAME=VALUE. */
    List<String> values(String name) {
        List<String> values = new ArrayList<>();
        for (String argument : arguments) {
            if (argument.startsWith(name + "=")) {
                values.add(argument.substring(name.length() + 1));
            }
        }
        return values;
    }

    /** Unpacks the archive's entries that match, other than stale jars, and returns them in order. */
    List<Path> unpack(String pattern) throws IOException {
        List<Path> files = new ArrayList<>();
        for (String archive : values("archive")) {
            try (ZipFile zip = new ZipFile(archive)) {
                for (ZipEntry entry : Collections.list(zip.entries())) {
                    Path file = folder.resolve("root").resolve(entry.getName());
                    boolean stale = values("stale").contains(file.getFileName().toString());
                    if (stale || !entry.getName().matches(pattern) || Files.exists(file)) {
                        continue;
                    }
                    Files.createDirectories(entry.isDirectory() ? file : file.getParent());
                    if (entry.isDirectory()) {
                        continue;
                    }
                    try (InputStream bytes = zip.getInputStream(entry)) {
                        Files.copy(bytes, file);
                    }
                    files.add(file);
                }
            }
        }
        return files;
    }

    /** Asks for every route, prints the statuses and exits. A declared route is first put through the mapping. */
    void succeed(UnaryOperator<String> mapping) {
        List<String> paths = values("route");
        paths.replaceAll(mapping);
        paths.addAll(values("path"));
        StringBuilder result = new StringBuilder("\n");
        for (String path : paths) {
            try {
                URL url = new URL("http://127.0.0.1:" + port + path);
                HttpURLConnection connection = (HttpURLConnection) url.openConnection(Proxy.NO_PROXY);
                connection.setInstanceFollowRedirects(false);
                connection.setReadTimeout(PATIENCE_MILLIS);
                connection.setRequestProperty("Accept", "*/*");
                result.append("[start-up check] " + connection.getResponseCode() + " GET " + path + "\n");
                connection.disconnect();
            } catch (IOException unanswered) {
                result.append("GET " + path + " got no answer: " + unanswered + "\n");
            }
        }
        out.print(result);
        exit(0);
    }

    void fail(Throwable cause) {
        cause.printStackTrace(out);
        exit(1);
    }

    /** The application's threads and shutdown hooks are not waited for. */
    private void exit(int status) {
        out.flush();
        Runtime.getRuntime().halt(status);
    }
}
