package reode.startup;

import org.apache.catalina.Container;
import org.apache.catalina.Wrapper;
import org.apache.catalina.core.StandardContext;
import org.apache.catalina.startup.Tomcat;
import org.apache.tomcat.util.scan.StandardJarScanner;

/** Deploys a war on Tomcat 9 or 10.1, and loads its Spring servlets. */
public final class War {
    public static void main(String[] arguments) throws Exception {
        Probe probe = new Probe(arguments);
        try {
            String mapping = start(probe);
            probe.succeed(route -> mapped(route, mapping));
        } catch (Throwable thrown) {
            probe.fail(thrown);
        }
    }

    /** Returns the first mapping of Spring's servlet. */
    private static String start(Probe probe) throws Exception {
        if (probe.unpack(".*").isEmpty()) {
            throw new IllegalStateException("the build made no war");
        }
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir(probe.folder.toString());
        tomcat.setPort(probe.port);
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        tomcat.enableNaming();
        StandardContext context = (StandardContext) tomcat.addWebapp("", probe.folder.resolve("root").toString());
        context.setFailCtxIfServletStartFails(true);
        ((StandardJarScanner) context.getJarScanner()).setScanManifest(false);
        tomcat.start();
        if (!context.getState().isAvailable()) {
            throw new IllegalStateException("the war's context did not start");
        }
        Thread.currentThread().setContextClassLoader(context.getLoader().getClassLoader());
        String mapping = null;
        for (Container child : context.findChildren()) {
            Wrapper servlet = (Wrapper) child;
            if (String.valueOf(servlet.getServletClass()).endsWith("DispatcherServlet")) {
                servlet.load();
                if (mapping == null && servlet.findMappings().length > 0) {
                    mapping = servlet.findMappings()[0];
                }
            }
        }
        return mapping == null ? "/" : mapping;
    }

    private static String mapped(String route, String mapping) {
        if (mapping.startsWith("*.")) {
            return route.endsWith(mapping.substring(1)) ? route : route + mapping.substring(1);
        }
        return mapping.endsWith("/*") ? mapping.substring(0, mapping.length() - 2) + route : route;
    }
}
