package io.firth.spark.errors;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.util.HashSet;
import java.util.Set;
import java.util.stream.Stream;
import net.bytebuddy.asm.Advice;
import net.bytebuddy.build.Plugin;
import net.bytebuddy.description.annotation.AnnotationDescription;
import net.bytebuddy.description.method.MethodDescription;
import net.bytebuddy.description.type.TypeDefinition;
import net.bytebuddy.description.type.TypeDescription;
import net.bytebuddy.dynamic.ClassFileLocator;
import net.bytebuddy.dynamic.DynamicType;
import net.bytebuddy.dynamic.scaffold.MethodGraph;
import net.bytebuddy.jar.asm.ClassReader;
import net.bytebuddy.jar.asm.ClassVisitor;
import net.bytebuddy.jar.asm.Handle;
import net.bytebuddy.jar.asm.MethodVisitor;
import net.bytebuddy.jar.asm.Opcodes;
import net.bytebuddy.jar.asm.Type;
import org.jspecify.annotations.Nullable;

/**
 * Runs in the build of each Spark module, after the compiler, and passes the failures of every method that Spark calls through
 * {@link SparkErrors#translate}. Spark has hundreds of ways into a connector, so a {@code catch} in each would be forgotten in some, and
 * proxies would hide Firth's tables and scans from its own rules. A call that succeeds pays nothing.
 *
 * <p>Those methods are the ones that implement a type of Spark's, as a class or as a lambda, and the ones marked {@link CalledBySpark}.
 */
public final class BoundaryWeaver implements Plugin {
    /** On each class that has been through here, so that a build which compiles nothing does not wrap it again. */
    @Retention(RetentionPolicy.CLASS)
    public @interface Woven {}

    /** Its code is copied to the end of each method. */
    static final class Wrapper {
        private Wrapper() {}

        @Advice.OnMethodExit(onThrowable = Exception.class, backupArguments = false)
        static void exit(@Advice.Thrown @Nullable Throwable thrown) throws Throwable {
            if (thrown != null) {
                throw SparkErrors.translate(thrown);
            }
        }
    }

    @Override
    public boolean matches(TypeDescription type) {
        // A vector's getters only read memory, and must stay small enough for Spark's generated loops to inline them.
        return !type.isPackageType()
                && !type.getName().startsWith(BoundaryWeaver.class.getPackageName())
                && !type.getDeclaredAnnotations().isAnnotationPresent(Woven.class)
                && sparkTypesOf(type).noneMatch(spark -> spark.getTypeName().endsWith(".ColumnVector"));
    }

    @Override
    public DynamicType.Builder<?> apply(DynamicType.Builder<?> builder, TypeDescription type, ClassFileLocator files) {
        Set<String> called = lambdasForSpark(type, files);
        sparkTypesOf(type)
                .flatMap(spark -> MethodGraph.Compiler.DEFAULT.compile(spark).listNodes().stream())
                .map(MethodGraph.Node::getRepresentative)
                .filter(method -> !method.getDeclaringType().represents(Object.class))
                .forEach(method -> called.add(signature(method)));
        return builder.annotateType(
                        AnnotationDescription.Builder.ofType(Woven.class).build())
                .visit(Advice.to(Wrapper.class)
                        .on(method -> !method.isBridge()
                                && (called.contains(signature(method))
                                        || method.getDeclaredAnnotations().isAnnotationPresent(CalledBySpark.class))));
    }

    /** Without the result's type, which an override may narrow. */
    private static String signature(MethodDescription method) {
        return signature(method.getInternalName(), method.getDescriptor());
    }

    private static String signature(String name, String descriptor) {
        return name + descriptor.substring(0, descriptor.indexOf(')'));
    }

    private static boolean isSparks(String className) {
        return className.startsWith("org.apache.spark.");
    }

    /** The nearest of them, with their type arguments. */
    private static Stream<TypeDefinition> sparkTypesOf(TypeDefinition type) {
        return isSparks(type.asErasure().getName())
                ? Stream.of(type)
                : Stream.concat(Stream.ofNullable(type.getSuperClass()), type.getInterfaces().stream())
                        .flatMap(BoundaryWeaver::sparkTypesOf);
    }

    /** The methods that are the bodies of the class's lambdas of Spark's interfaces. */
    private static Set<String> lambdasForSpark(TypeDescription type, ClassFileLocator files) {
        Set<String> bodies = new HashSet<>();
        MethodVisitor finder = new MethodVisitor(Opcodes.ASM9) {
            @Override
            public void visitInvokeDynamicInsn(String name, String descriptor, Handle factory, Object... arguments) {
                if (isSparks(Type.getReturnType(descriptor).getClassName())
                        && arguments[1] instanceof Handle body
                        && body.getOwner().equals(type.getInternalName())) {
                    bodies.add(signature(body.getName(), body.getDesc()));
                }
            }
        };
        ClassVisitor methods = new ClassVisitor(Opcodes.ASM9) {
            @Override
            public MethodVisitor visitMethod(
                    int access, String name, String descriptor, String generic, String[] thrown) {
                return finder;
            }
        };
        try {
            new ClassReader(files.locate(type.getName()).resolve()).accept(methods, ClassReader.SKIP_DEBUG);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bodies;
    }

    @Override
    public void close() {}
}
