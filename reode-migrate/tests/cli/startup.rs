use serde_json::json;

use crate::support::{JAVA_8, JUNIT, Site, coordinates, dependencies, each};

const PASSES: &str = "@Test public void passes() { assertEquals(450, Price.cents()); }";
const ROUTES: &str = r#"package shop;
    import org.springframework.web.bind.annotation.*;
    @RestController public class Routes {
        @GetMapping("/books") public String books() { return "all"; }
        @GetMapping("/admin") public String admin() { return "secret"; }
    }"#;
const GUARD: &str = r#"package shop;
    import javax.servlet.*;
    @org.springframework.stereotype.Component public class Guard extends javax.servlet.http.HttpFilter {
        protected void doFilter(javax.servlet.http.HttpServletRequest request, javax.servlet.http.HttpServletResponse response, FilterChain chain)
                throws java.io.IOException, ServletException {
            if (request.getRequestURI().endsWith("/admin")) response.setStatus(401); else chain.doFilter(request, response);
        }
    }"#;

/// An application with an open and a protected route, whose one test starts nothing.
fn application(pom: &str) -> Site {
    let site = Site::with_tests(PASSES);
    site.pom(&(JAVA_8.to_owned() + pom));
    site.write("shop/src/main/java/shop/Routes.java", ROUTES);
    site.write("shop/src/main/java/shop/Guard.java", GUARD);
    site
}

fn boot(more: &str) -> Site {
    let libraries = dependencies(&format!("{JUNIT} org.springframework.boot:spring-boot-starter-web:2.7.18"));
    let site = application(&(libraries + more));
    let main = "package shop; @org.springframework.boot.autoconfigure.SpringBootApplication public class App {
        public static void main(String[] arguments) { org.springframework.boot.SpringApplication.run(App.class); } }";
    site.write("shop/src/main/java/shop/App.java", main);
    site.copy("shop", "new");
    site.replace("new/pom.xml", ">1.8<", ">17<");
    site
}

#[test]
fn an_application_whose_tests_pass_but_which_no_longer_starts_fails() {
    let site = boot("");
    let uses_jaxb = r#"class Routes { public Routes() throws Exception { Class.forName("javax.xml.bind.JAXB"); }"#;
    for project in ["shop", "new"] {
        site.replace(&format!("{project}/src/main/java/shop/Routes.java"), "class Routes {", uses_jaxb);
    }
    let report = site.judged("verify shop new --to 17 --fresh", "failed");
    assert_eq!((&report["tests"]["lost"], each(&report["problems"], "kind")), (&json!([]), vec!["startup"]));
    let message = "the application no longer starts: java.lang.ClassNotFoundException: javax.xml.bind.JAXB";
    assert_eq!(report["problems"][0]["message"], message);
    assert!(report["startup_seconds"].as_f64() > Some(0.0));
}

#[test]
fn an_application_whose_protected_route_has_opened_fails() {
    let plugin = coordinates("org.springframework.boot:spring-boot-maven-plugin:2.7.18");
    let repackage = "<executions><execution><goals><goal>repackage</goal></goals></execution></executions>";
    let site = boot(&format!("<build><plugins><plugin>{plugin}{repackage}</plugin></plugins></build>"));
    site.replace("new/src/main/java/shop/Guard.java", "\"/admin\"", "\"/admin/\"");
    let report = site.judged("verify shop new --to 17 --fresh", "failed");
    assert_eq!(each(&report["problems"], "message"), ["GET /admin answered 401 before and 200 now"]);
}

#[test]
fn a_war_is_started_on_javax_before_and_on_jakarta_after() {
    let libraries = "org.springframework:spring-webmvc:5.3.39 javax.servlet:javax.servlet-api:4.0.1:provided";
    let site = application(&format!("<packaging>war</packaging>{}", dependencies(&format!("{JUNIT} {libraries}"))));
    let web = "<web-app version='3.0'>
        <filter><filter-name>g</filter-name><filter-class>shop.Guard</filter-class></filter>
        <filter-mapping><filter-name>g</filter-name><url-pattern>/*</url-pattern></filter-mapping>
        <servlet><servlet-name>s</servlet-name><servlet-class>org.springframework.web.servlet.DispatcherServlet</servlet-class>
          <init-param><param-name>contextClass</param-name><param-value>org.springframework.web.context.support.AnnotationConfigWebApplicationContext</param-value></init-param>
          <init-param><param-name>contextConfigLocation</param-name><param-value>shop.Routes</param-value></init-param></servlet>
        <servlet-mapping><servlet-name>s</servlet-name><url-pattern>/api/*</url-pattern></servlet-mapping></web-app>";
    site.write("shop/src/main/webapp/WEB-INF/web.xml", web);
    site.copy("shop", "new");
    for (old, new) in [(">1.8<", ">17<"), ("5.3.39", "6.2.12"), ("4.0.1", "6.0.0"), ("javax", "jakarta")] {
        site.replace("new/pom.xml", old, new);
    }
    site.replace("new/src/main/java/shop/Guard.java", "javax", "jakarta");
    let report = site.judged("verify shop new --to 17 --fresh", "verified");
    let routes = json!({"/api/admin": 401, "/api/books": 200});
    assert_eq!(report["startup"][0]["after"]["routes"], routes, "{}", site.read("out/baseline.log"));
    assert!(report["readiness"]["servlet_container"].as_str().unwrap().contains("such as Tomcat 10.1"));
}
