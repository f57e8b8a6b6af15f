package reode.startup;

import java.io.File;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Calls a Spring Boot application's main method, which returns when it has started and throws if it cannot. */
public final class Boot {
    private static final int POLL_MILLIS = 250;
    /** A runner or a main method that keeps busy for this long after the context is up is taken to be the service. */
    private static final int BUSY_MILLIS = 15_000;

    public static void main(String[] arguments) throws Exception {
        Probe probe = new Probe(arguments);
        List<URL> urls = new ArrayList<>();
        for (String library : probe.values("library")) {
            urls.add(new File(library).toURI().toURL());
        }
        for (Path jar : probe.unpack("((BOOT|WEB)-INF/)?lib(-provided)?/[^/]+\\.jar")) {
            urls.add(jar.toUri().toURL());
        }
        ClassLoader loader = new URLClassLoader(urls.toArray(new URL[0]), Boot.class.getClassLoader());
        System.setProperty("server.port", String.valueOf(probe.port));
        System.setProperty("server.ssl.enabled", "false");
        System.setProperty("spring.devtools.restart.enabled", "false");

        Thread main = new Thread(() -> {
            try {
                Method method = loader.loadClass(probe.values("main").get(0)).getMethod("main", String[].class);
                method.setAccessible(true);
                method.invoke(null, (Object) new String[0]);
            } catch (Throwable thrown) {
                probe.fail(thrown instanceof InvocationTargetException ? thrown.getCause() : thrown);
            }
        }, "main");
        main.setContextClassLoader(loader);
        main.start();

        boolean began = false;
        for (int busy = 0; main.isAlive() && busy < BUSY_MILLIS; main.join(POLL_MILLIS)) {
            boolean starting = false;
            boolean running = false;
            for (StackTraceElement frame : main.getStackTrace()) {
                boolean isBoot = frame.getClassName().equals("org.springframework.boot.SpringApplication");
                starting |= isBoot;
                running |= isBoot && frame.getMethodName().contains("Runner");
            }
            began |= starting;
            busy = running || began && !starting ? busy + POLL_MILLIS : 0;
        }
        probe.succeed(route -> route);
    }
}
