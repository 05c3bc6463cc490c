package io.firth.system.rules;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.io.Resources;
import com.sun.source.tree.ClassTree;
import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.tree.MethodTree;
import com.sun.source.tree.ModifiersTree;
import com.sun.source.tree.Tree;
import com.sun.source.util.JavacTask;
import com.sun.source.util.TreePath;
import com.sun.source.util.Trees;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaModifier;
import io.firth.Internal;
import io.firth.client.TieringResult;
import io.firth.system.rig.Checkout;
import japicmp.cmp.JApiCmpArchive;
import japicmp.cmp.JarArchiveComparator;
import japicmp.cmp.JarArchiveComparatorOptions;
import japicmp.config.Options;
import japicmp.filter.AnnotationBehaviorFilter;
import japicmp.filter.AnnotationFieldFilter;
import japicmp.filter.JavadocLikeBehaviorFilter;
import japicmp.model.AccessModifier;
import japicmp.model.JApiClass;
import japicmp.model.JApiMethod;
import japicmp.output.OutputFilter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import javax.lang.model.element.Modifier;
import javax.tools.JavaCompiler;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The public API is all that is not {@link Internal}. {@code -Dfirth.writeBaseline} makes this build's the one to keep
 * to.
 */
class PublicApiTest {
    private static final Path BASELINE = Path.of("src/test/resources/api-baseline.jar");

    private static final List<JavaClass> PUBLIC = Product.CLASSES.stream()
            .filter(type -> !Product.moduleOf(type).equals("benchmarks"))
            .filter(type -> !type.getPackage().isAnnotatedWith(Internal.class) && !type.isAnnotatedWith(Internal.class))
            .filter(type -> type.getModifiers().contains(JavaModifier.PUBLIC))
            .sorted(Comparator.comparing(JavaClass::getName))
            .toList();

    private static Path pack(Path jar, List<JavaClass> types) throws IOException {
        try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(jar))) {
            for (JavaClass type : types) {
                String name = type.getName().replace('.', '/') + ".class";
                out.putNextEntry(new JarEntry(name));
                Resources.copy(Resources.getResource(name), out);
            }
        }
        return jar;
    }

    /** What would break a program that was compiled against the older jar, or its source. */
    private static List<String> breaks(Path older, Path newer) {
        JarArchiveComparatorOptions options = new JarArchiveComparatorOptions();
        options.setAccessModifier(AccessModifier.PROTECTED);
        String internal = "@" + Internal.class.getName();
        options.getFilters().getExcludes().add(new AnnotationBehaviorFilter(internal));
        options.getFilters().getExcludes().add(new AnnotationFieldFilter(internal));

        // Only Firth makes one.
        options.getFilters()
                .getExcludes()
                .add(new JavadocLikeBehaviorFilter(
                        "io.firth.client.ShardInfo#ShardInfo(io.firth.client.BucketInfo,long,long)"));
        List<JApiClass> changes = new JarArchiveComparator(options)
                .compare(new JApiCmpArchive(older.toFile(), "older"), new JApiCmpArchive(newer.toFile(), "newer"));
        // The comparator also reports on members that are only visible in their package.
        Options visible = Options.newDefault();
        visible.setAccessModifier(AccessModifier.PROTECTED);
        new OutputFilter(visible).filter(changes);
        return changes.stream()
                .filter(type -> !type.isBinaryCompatible() || !type.isSourceCompatible())
                .map(type -> type.getFullyQualifiedName() + ": "
                        + type.getCompatibilityChanges().stream()
                                .map(change -> change.getType())
                                .toList()
                        + type.getMethods().stream()
                                .filter(method -> !method.isBinaryCompatible() || !method.isSourceCompatible())
                                .map(JApiMethod::getName)
                                .toList())
                .toList();
    }

    @Test
    void itHasAllThatTheBaselineHas(@TempDir Path folder) throws IOException {
        if (System.getProperty("firth.writeBaseline") != null) {
            pack(BASELINE, PUBLIC);
        }
        assertThat(breaks(BASELINE, pack(folder.resolve("now.jar"), PUBLIC))).isEmpty();
    }

    @Test
    void aMissingClassWouldBeNoticed(@TempDir Path folder) throws IOException {
        Path without = pack(
                folder.resolve("without.jar"),
                PUBLIC.stream()
                        .filter(type -> !type.isEquivalentTo(TieringResult.class))
                        .toList());
        assertThat(breaks(BASELINE, without)).anyMatch(change -> change.matches(".*TieringResult.*CLASS_REMOVED.*"));
    }

    @Test
    void eachTypeAndMethodHasJavadoc() throws IOException {
        List<Path> sources = PUBLIC.stream()
                .filter(JavaClass::isTopLevelClass)
                .map(type -> Checkout.HOME
                        .resolve(Product.moduleOf(type))
                        .resolve("src/main/java/" + type.getName().replace('.', '/') + ".java"))
                .toList();
        assertThat(sources).isNotEmpty();

        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        List<String> undocumented = new ArrayList<>();
        try (StandardJavaFileManager files = compiler.getStandardFileManager(null, null, UTF_8)) {
            JavacTask task = (JavacTask)
                    compiler.getTask(null, files, null, null, null, files.getJavaFileObjectsFromPaths(sources));
            for (CompilationUnitTree source : task.parse()) {
                for (Tree type : source.getTypeDecls()) {
                    findUndocumented(Trees.instance(task), new TreePath(new TreePath(source), type), "", undocumented);
                }
            }
        }
        assertThat(undocumented).isEmpty();
    }

    private static void findUndocumented(Trees trees, TreePath path, String owner, List<String> found) {
        Tree tree = path.getLeaf();
        if (tree instanceof ClassTree type && isApi(type.getModifiers())) {
            if (trees.getDocComment(path) == null) {
                found.add(owner + type.getSimpleName());
            }
            type.getMembers()
                    .forEach(member ->
                            findUndocumented(trees, new TreePath(path, member), type.getSimpleName() + ".", found));
        } else if (tree instanceof MethodTree method
                && isApi(method.getModifiers())
                && trees.getDocComment(path) == null) {
            found.add(owner + method.getName());
        }
    }

    /** An overriding method has the Javadoc of the one above it. */
    private static boolean isApi(ModifiersTree modifiers) {
        return modifiers.getFlags().contains(Modifier.PUBLIC)
                && modifiers.getAnnotations().stream()
                        .noneMatch(annotation -> annotation.toString().matches("@(Internal|Override).*"));
    }
}
