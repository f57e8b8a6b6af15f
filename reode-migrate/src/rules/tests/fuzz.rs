use super::jakarta_book;
use crate::error::Error;
use crate::fuzz;
use crate::project::Project;
use crate::rules::{Book, Draft};
use crate::testing::{Fixture, dependencies};

const POM: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<project>
  <groupId>own</groupId><artifactId>app</artifactId><version>1</version>
  <properties>
    <java>1.8</java> <!-- the level -->
    <spring>4.3.1</spring>
    <argLine>-XX:MaxPermSize=1g -ea</argLine>
  </properties>
  <dependencies>
    <dependency><groupId>org.springframework</groupId><artifactId>spring-core</artifactId><version>${spring}</version></dependency>
    <dependency><groupId>javax.servlet</groupId><artifactId>servlet-api</artifactId><version>2.5</version></dependency>
    <dependency><groupId>org.mockito</groupId><artifactId>mockito-all</artifactId><version>1.9.5</version><scope>test</scope></dependency>
    <dependency><groupId>com.sun</groupId><artifactId>tools</artifactId><version>1.8</version></dependency>
  </dependencies>
  <build><plugins>
    <plugin>
      <artifactId>maven-compiler-plugin</artifactId><version>2.5</version>
      <configuration><source>${java}</source><target>1.8</target><compilerArgs/></configuration>
    </plugin>
    <plugin><artifactId>maven-war-plugin</artifactId><version>2.2</version></plugin>
  </plugins></build>
  <profiles><profile><activation><jdk>1.8</jdk></activation></profile></profiles>
</project>
"#;

const JAVA: &str = r#"package a;
import javax.servlet.Filter;
import org.springframework.security.config.annotation.web.configuration.WebSecurityConfigurerAdapter;
import org.springframework.util.Assert;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurerAdapter;
import sun.misc.BASE64Encoder;
/** <tt>A</tt> */
@SpringBootApplication @EnableWebSecurity
class A extends WebSecurityConfigurerAdapter {
    @Override protected void configure(HttpSecurity http) throws Exception {
        http.authorizeRequests().antMatchers("/a").permitAll().anyRequest().authenticated();
        Assert.notNull(new BASE64Encoder().encode(bytes));
    }
    class B extends WebMvcConfigurerAdapter implements C { void b() { super.b(); } }
}
"#;

/// Whatever is read must be planned without a fault of ours, such as an edit that leaves broken XML.
fn plan(book: &Book, project: Result<Project, Error>) {
    if let Ok(project) = project {
        let mut draft = Draft::new(book, &project, &[], &[]).unwrap();
        draft.predict().unwrap();
    }
}

#[test]
fn fuzzed_poms_are_refused_or_edited_into_well_formed_ones() {
    let words =
        ["<!-- 1.8 -->", "<![CDATA[1.8]]>", "&#49;", "&amp;", "${java}", "${", "<version/>", "<x:a/>", "<?pi?>"];
    let lists = [
        "<properties/>",
        "<dependencies></dependencies>",
        "<java>${java}</java>",
        "<modules><module>.</module></modules>",
    ];
    let (book, fixture) = (jakarta_book(), Fixture::new());
    fuzz::run(&[POM], &[&words[..], &lists].concat(), |pom| {
        plan(&book, fixture.clone().file("pom.xml", pom).try_open())
    });
}

#[test]
fn fuzzed_java_is_rewritten_or_left() {
    let uses = "org.springframework:spring-core:5.1 org.springframework:spring-webmvc:5.1 org.springframework.security:spring-security-config:5.1";
    let (book, fixture) = (jakarta_book(), Fixture::new().pom(&dependencies(uses)));
    let words = ["/*", "*/", "//", "\"", "{", "}", "(", ")", "@", "<", "class", "import", ".antMatchers(", "\\u000a"];
    fuzz::run(&[JAVA], &words, |java| plan(&book, fixture.clone().file("src/main/java/A.java", java).try_open()));
}

#[test]
fn a_property_that_no_element_can_be_named_after_is_not_defined() {
    plan(&jakarta_book(), Fixture::new().file("pom.xml", POM.replace("${java}", "${\njava}")).try_open());
}
